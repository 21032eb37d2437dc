// Where an action is written: a prompt, a line of text, or a form made from a tool's schema.

import { button, fill, h, offer, submitting } from "./dom.js";
import { promptOf } from "./steps.js";

const TERMINAL_KEYS = { "Ctrl-C": "C-c", "Ctrl-D": "C-d", Wait: "" };

/** `node` is kept between steps, so that what is being typed survives them. `update` is given the episode. */
export const composer = (world, act) => (world.look === "tools" ? toolForm(act) : commandLine(world, act));

function commandLine(world, act) {
  const isTerminal = world.look === "terminal";
  const prompt = h("span.prompt");
  const input = h("input", { ariaLabel: "Action", autocomplete: "off", autocapitalize: "off", spellcheck: false });
  input.placeholder = isTerminal ? "" : "Write an action";
  const typed = [];
  let recalled = 0;

  async function run() {
    const text = input.value;
    if (!text && !isTerminal) return;
    const taking = act({ action: isTerminal ? `${text}\n` : text });
    if (!taking) return;
    recalled = typed.push(text);
    input.value = "";
    if (!(await taking) && !input.value) input.value = text;
  }

  input.onkeydown = (event) => {
    const move = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (!move || !typed.length) return;
    event.preventDefault();
    recalled = Math.min(Math.max(recalled + move, 0), typed.length);
    input.value = typed[recalled] ?? "";
  };
  const keys = Object.entries(TERMINAL_KEYS).map(([name, action]) => button(".key", () => act({ action }), {}, name));
  const node = h("form.line", { onsubmit: submitting(run) },
    isTerminal ? [prompt, input, h("span.keys", {}, keys)] : [input, h("button.primary", {}, "Run")],
  );
  return { node, update: (episode) => fill(prompt, promptOf(episode.screen)) };
}

function toolForm(act) {
  const [chooser, about, inputs] = [h("select", { ariaLabel: "Tool" }), h("span.quiet"), h("div.fields")];
  let tools = null;
  let read;

  function choose() {
    const tool = tools.find(({ name }) => name === chooser.value);
    const properties = Object.entries(tool?.schema.properties ?? {});
    fill(about, tool?.description);
    if (tool?.schema.properties) {
      const fields = properties.map(([name, schema]) => field(name, schema, tool.schema.required?.includes(name)));
      const given = () => fields.map(({ name, value }) => [name, value()]).filter(([, value]) => value !== undefined);
      read = () => ({ name: tool.name, arguments: Object.fromEntries(given()) });
      return fill(inputs, fields.map(({ node }) => node));
    }
    const [name, json] = [field("name", { type: "string" }, true), field("arguments", { type: "object" })];
    read = () => ({ name: tool?.name ?? name.value(), arguments: json.value() });
    fill(inputs, !tool && name.node, json.node);
  }

  chooser.onchange = choose;
  const node = h("form.call", { onsubmit: submitting(() => act({ action: read() })) },
    h("div.tool", {}, chooser, about), inputs, h("button.primary", {}, "Call"),
  );
  node.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.target.tagName !== "TEXTAREA") return;
    event.preventDefault();
    node.requestSubmit();
  };
  function update(episode) {
    if (JSON.stringify(episode.tools) === JSON.stringify(tools)) return;
    const chosen = tools && chooser.value;
    tools = episode.tools;
    offer(chooser, [...tools.map(({ name }) => [name, name]), ["", "Any call, as JSON"]], chosen);
    choose();
  }
  return { node, update };
}

/** A long id has more digits than a JavaScript number holds. */
const unrounded = (_, value, context) => (Number.isInteger(value) && !Number.isSafeInteger(value) ? JSON.rawJSON(context.source) : value);

/** Nothing is checked here, so that the world's own answer to a bad call can be seen. */
function field(name, declared, isRequired) {
  const options = declared?.anyOf ?? declared?.oneOf ?? [];
  const schema = { ...options.find((option) => option.type !== "null"), ...declared };
  const type = [schema.type].flat().find((each) => each !== "null");
  const choices = schema.enum ?? (type === "boolean" && [true, false]);
  const input = choices
    ? h("select", {}, h("option", { value: "" }), choices.map((choice, at) => h("option", { value: String(at) }, typeof choice === "string" ? choice : JSON.stringify(choice))))
    : h("textarea", { rows: 1, spellcheck: false, placeholder: { array: "[ ]", object: "{ }" }[type] ?? type ?? "" });
  Object.assign(input, { ariaLabel: name, ariaRequired: String(Boolean(isRequired)), title: schema.description ?? "" });

  function value() {
    if (!input.value) return isRequired && type === "string" && !choices ? "" : undefined;
    if (choices) return choices[input.value];
    try {
      return type === "string" ? input.value : JSON.parse(input.value, unrounded);
    } catch {
      return input.value;
    }
  }
  return { name, value, node: h("label", {}, h("span", {}, name, isRequired && h("b", {}, " *")), input) };
}
