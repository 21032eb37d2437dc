// The side panel: the world and its task, faults, instructions and totals.

import { $, button, fill, h, offer } from "./dom.js";
import { totalsView } from "./steps.js";

/** `control` changes the branch's faults or instructions. */
export function showControls(branch, world, control) {
  fill($("domain"), `${world.name} `, world.domain !== world.name && h("small", {}, world.domain));
  fill($("description"), world.description);
  fill($("goal"), branch.task?.instruction ?? world.goal, branch.task && h("span.quiet", {}, ` (${branch.task.limit} steps at most)`));
  $("scoring").hidden = !branch.task;
  const { score } = branch;
  fill($("score"), score && h(`span.chip.${score.success ? "known" : "fault"}`, {}, `${score.success ? "Passed" : "Not passed"}, reward ${score.reward.toFixed(2)}`));
  fill($("told"), world.instructions && `The world's own: ${world.instructions}`);
  if (document.activeElement !== $("instructions")) $("instructions").value = branch.instructions;
  fill($("totals"), totalsView(branch.steps));
  showFaults(branch, world, control);
}

function showFaults(branch, world, control) {
  const hasTools = world.look === "tools" && branch.tools.length > 0;
  [$("target").hidden, $("pattern").hidden] = [!hasTools, hasTools];
  offer($("target"), [["", "any tool"], ...branch.tools.map(({ name }) => [name, name])], $("target").value);

  const has = (kind) => branch.faults.some((fault) => fault.kind === kind);
  const without = (isUnwanted) => ({ faults: branch.faults.filter((fault) => !isUnwanted(fault)) });
  function toggle(kind) {
    const where = hasTools ? { tool: $("target").value || null } : { pattern: $("pattern").value || null };
    const added = { kind, rate: Number($("rate").value), ...where };
    control(() => (has(kind) ? without((fault) => fault.kind === kind) : { faults: [...branch.faults, added] }));
  }
  fill($("kinds"), Object.entries(world.kinds).map(([kind, meaning]) =>
    button("", () => toggle(kind), { name: kind, title: meaning, role: "switch", ariaChecked: String(has(kind)) }, kind)));

  fill($("faults"), branch.faults.map((fault) => {
    const { kind, ...fields } = fault;
    const remove = () => control(() => without((other) => JSON.stringify(other) === JSON.stringify(fault)));
    const scope = Object.entries(fields).map(([name, value]) => `${name}: ${JSON.stringify(value)}`).join(", ");
    return h("li", {},
      h("div", {}, h("b", {}, kind), `: ${world.kinds[kind]} `, h("code.quiet", {}, scope)),
      button(".plain", remove, { ariaLabel: `Remove ${kind}` }, "×"),
    );
  }));
}
