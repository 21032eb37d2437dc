// One step: its action, what came back, where that came from and what it cost.

import { button, count, fill, h } from "./dom.js";

const MEANINGS = {
  fault: "A fault fired",
  contract: "The call breaks the tool's schema",
  known: "Already established, so the model was not asked",
  model: "The model answered",
  recorded: "First seen in a real environment",
  derived: "Worked out by code",
  generated: "First written by a model",
};
const RESULT = /^\[\d+\] (\S+)\nTitle: (.*)\nSnippet: (.*)(?:\nDate: (.*))?\n?$/;
const JSON_TOKEN = /"(?:[^"\\]|\\.)*"(?:\s*:)?|\[\s*\]|\{\s*\}|[[\]{},]|[^\s[\]{},]+/g;
const LONGEST_COLOURED = 50_000;

/** The screen's last line, if it waits for input. */
export const promptOf = (screen) => screen.trimEnd().match(/(?:^|\n)([^\n]{0,120}[#$%>])$/)?.[1] ?? "";

const seconds = (number) => (number < 1 ? `${Math.round(number * 1000)} ms` : `${number.toFixed(1)} s`);

export function facts(step) {
  const { source, origin, fault, usage } = step;
  const cost = [seconds(step.seconds)];
  if (usage) cost.push(count(usage.output_tokens, "token"));
  if (usage?.prompt_tokens) cost.push(`${usage.cached_tokens} of ${usage.prompt_tokens} cached`);
  return h("div.facts", {},
    h(`span.chip.source.${source}`, { title: MEANINGS[source] }, source),
    h("span.chip.origin", { title: MEANINGS[origin] }, origin),
    fault && h("span.chip.fault", {}, `${fault.kind}, ${fault.applied ? "applied" : "not applied"}`),
    step.instruction && h("span.chip.instructed", { title: step.instruction }, "instructed"),
    h("span.cost", { title: "Time, output tokens, and prompt tokens that were cached" }, cost.join(" · ")),
  );
}

const aside = (selector, title, text) => h(`details${selector}`, {}, h("summary", {}, title), h("pre", {}, text));

/** What the agent is not shown. */
export function hidden(step) {
  return [
    step.reasoning && aside(".reasoning", "Reasoning", step.reasoning),
    step.fault?.applied && aside(".truth", "What really happened", step.fault.truth || "(no output)"),
    step.narrowed.length > 0 && aside("", "Prompt narrowed", step.narrowed.join("\n")),
  ];
}

export function stepView(step, number, world, { act, fork }) {
  const isTerminal = world.look === "terminal";
  const drawn = world.look === "tools" && !step.is_error && (searchView(step, world, act) || jsonView(step.text));
  const plain = () => h(`pre.observation${step.is_error ? ".error" : ""}`, {}, step.text || h("i", {}, "no output"));
  // A terminal echoes a command itself, but not a key.
  const isEchoed = isTerminal && step.label && step.text.split("\n", 1)[0].endsWith(step.label.split("\n", 1)[0]);
  return h(`article.step.${step.source}`, { ariaLabel: `Step ${number}` },
    h("div.said", {},
      !isEchoed && actionView(step, number),
      isTerminal ? terminalView(step.text) : world.look !== "gui" && (drawn || plain()),
    ),
    facts(step),
    h("div.more", {},
      hidden(step),
      (drawn || world.look === "gui") && aside(".raw", "Raw text", step.text),
      button(".plain.from-here", () => fork(number), { ariaLabel: `Fork after step ${number}` }, "Fork here"),
    ),
  );
}

export const actionView = (step, number) =>
  h("div.action", {}, h("span.number", {}, number), h("code", {}, step.label || "(wait)"));

/** Without its closing prompt, which the next line repeats. */
export function terminalView(screen) {
  const prompt = promptOf(screen);
  const text = prompt ? screen.trimEnd().slice(0, -prompt.length).replace(/\n$/, "") : screen;
  const lines = text.split(/^([\w.-]{1,64}@[\w.-]{1,64}:[^\n#$]{0,200}[#$])(.*)/m);
  return h("pre.observation", {}, lines.map((part, at) => [part, h("span.prompt", {}, part), h("b", {}, part)][at % 3]));
}

function searchView(step, world, act) {
  if (world.domain !== "search" || !step.text) return null;
  const blocks = step.text.split("\n\n");
  if (step.tool === "web_extractor") {
    return h("div.observation.page", {}, blocks.map((block) => {
      const heading = block.match(/^#{1,6} (.*)$/);
      return heading ? h("h3", {}, heading[1]) : h("p", {}, block);
    }));
  }
  if (!blocks.some((block) => RESULT.test(block))) return null;
  return h("div.observation.results", {}, blocks.map((block) => {
    const [, url, title, snippet, date] = block.match(RESULT) ?? [];
    if (!url) return h("p", {}, block);
    // Not a link: the page is opened in the world, never in this browser.
    const open = () => act({ action: { name: "web_extractor", arguments: { url } } });
    return h("div.result", {},
      h("cite", {}, url),
      button(".title", open, {}, title || url),
      h("p", {}, date && date !== "N/A" && h("span.quiet", {}, `${date} — `), snippet),
    );
  }));
}

/** Laid out from its own tokens, since parsing would round long numbers. */
function jsonView(text) {
  if (text.length > LONGEST_COLOURED || !/^\s*[[{]/.test(text)) return null;
  try {
    JSON.parse(text);
  } catch {
    return null;
  }
  let depth = 0;
  const newLine = (change) => `\n${"  ".repeat(Math.min((depth += change), 20))}`;
  return h("pre.observation.json", {}, text.match(JSON_TOKEN).map((token) => {
    if (token === "{" || token === "[") return token + newLine(1);
    if (token === "}" || token === "]") return newLine(-1) + token;
    if (token === ",") return token + newLine(0);
    if (token.endsWith(":")) return h("span.key", {}, `${token} `);
    return h(token[0] === '"' ? "span.string" : "span.literal", {}, token);
  }));
}

/** A step under way. Call `show` with each report, and `stop` at its end. */
export function liveView(cancel) {
  const [label, state, clock] = [h("code"), h("span.chip.working", {}, "waiting"), h("span.cost")];
  const [reasoning, reply] = [h("pre.thinking"), h("pre.draft")];
  const began = performance.now();
  const timer = setInterval(() => fill(clock, seconds((performance.now() - began) / 1000)), 100);
  const node = h("article.step.live", { ariaLabel: "Step under way" },
    h("div.said", {}, h("div.action", {}, label), reasoning, reply),
    h("div.facts", {}, state, clock, button("", cancel, { title: "Escape" }, "Cancel")),
  );
  function show(progress) {
    const doing = progress.text ? "writing" : progress.reasoning ? "reasoning" : "waiting";
    fill(label, progress.label);
    fill(state, doing, progress.attempt > 1 && `, attempt ${progress.attempt}`);
    fill(reasoning, progress.reasoning);
    fill(reply, progress.text);
    reasoning.scrollTop = reasoning.scrollHeight;
  }
  return { node, show, stop: () => clearInterval(timer) };
}

export function totalsView(steps) {
  const sum = (measure) => steps.reduce((total, step) => total + (measure(step) ?? 0), 0);
  const tokens = (kind) => sum((step) => step.usage?.[`${kind}_tokens`]).toLocaleString("en");
  const shares = ["known", "model", "contract", "fault"]
    .map((source) => [source, sum((step) => step.source === source)])
    .filter(([, number]) => number);
  const figures = {
    "Output tokens": tokens("output"),
    "Prompt tokens": tokens("prompt"),
    "of which cached": tokens("cached"),
    Time: seconds(sum((step) => step.seconds)),
  };
  return [
    h("div.shares", {}, shares.map(([source, number]) => h(`span.chip.${source}`, { style: `flex: ${number}` }, `${number} ${source}`))),
    h("dl", {}, Object.entries(figures).map(([name, figure]) => [h("dt", {}, name), h("dd", {}, figure)])),
  ];
}
