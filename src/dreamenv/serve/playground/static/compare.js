// Two branches side by side, step for step, with their differences marked.

import { h } from "./dom.js";
import { actionView, facts, hidden } from "./steps.js";
import { screenView } from "./wireframe.js";

export const badge = (branch) => h("span.badge", { style: `--turn: ${branch.number}` }, branchName(branch));

export const branchName = ({ number }) => String.fromCharCode(65 + (number % 26)) + (Math.floor(number / 26) || "");

/** `differences` has each step's rows, or null where the branches agree. */
export function comparisonView(pair, differences) {
  const differing = differences.filter(Boolean).length;
  const heading = (branch) => {
    const faults = branch.faults.map(({ kind }) => kind).join(", ");
    const about = [`seed ${branch.seed}`, faults ? `faults: ${faults}` : "no faults", branch.instructions && "instructed"];
    return h("div", {}, badge(branch), about.filter(Boolean).join(" · "));
  };
  return h("div.comparison", {},
    h("div.sides.heading", {}, pair.map(heading)),
    pair[0].wireframe && h("div.sides", {}, pair.map((branch, side) => screenView(branch, { other: pair[1 - side] }))),
    differences.map((rows, at) => (rows ? apart(pair, at, rows) : together(pair, at))),
    h("p.verdict", {}, differing ? `${differing} of ${differences.length} steps differ` : "No differences yet"),
  );
}

function together(pair, at) {
  const side = ({ steps }) => h("div.cell", {}, actionView(steps[at], at + 1), facts(steps[at]));
  return h("details.same", {},
    h("summary.sides", {}, pair.map(side)),
    h("pre.observation", {}, pair[0].steps[at].text),
  );
}

function apart(pair, at, rows) {
  const steps = pair.map((branch) => branch.steps[at]);
  const isShared = steps.every(Boolean);
  const actionsDiffer = isShared && steps[0].label !== steps[1].label;
  return h("div.sides.apart", {}, steps.map((step, side) => {
    if (!step) return h("div.cell.quiet", {}, `No step ${at + 1}`);
    const mark = side ? "ins" : "del";
    const line = ({ sides, note }) =>
      note ? h("div.note", {}, note) : h(`div${sides[side]?.some(([, differs]) => differs) ? `.has-${mark}` : ""}`, {},
        sides[side]?.map(([text, differs]) => (differs ? h(mark, {}, text) : text)));
    return h(`div.cell${actionsDiffer ? `.has-other-action.${mark}` : ""}`, {},
      actionView(step, at + 1),
      facts(step),
      h("pre.observation.lines", {}, isShared ? rows.map(line) : h(`div.has-${mark}`, {}, step.text)),
      h("div.more", {}, hidden(step)),
    );
  }));
}
