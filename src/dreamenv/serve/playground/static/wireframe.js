// A GUI's screen as boxes that can be clicked and typed in. The server turns each gesture into the world's action.

import { button, h } from "./dom.js";

const DEVICES = { android: "phone", droidbot: "phone", desktop: "desktop" };
const ROWS = ["banner", "navigation", "row", "toolbar", "tablist", "menubar", "listitem", "paragraph"];
const DEEPEST = 60;

/** With `act`, it can be used. With `other`, what that screen lacks is marked. */
export function screenView(episode, { act, other, showsRaw = false, onToggle }) {
  const raw = h("pre.raw-screen", { tabIndex: 0 }, episode.screen);
  if (!episode.wireframe) return h("div.device", {}, raw);
  const { dialect, elements, extent, keys, url, title, is_cut: isCut } = episode.wireframe;
  const theirs = other?.wireframe && new Set(other.wireframe.elements.map(({ line }) => line));
  const context = {
    send: (kind, line, text) => act?.({ gesture: { kind, line, text } }),
    differs: ({ line }) => theirs && !theirs.has(line),
  };
  const device = DEVICES[dialect] ?? "browser";
  const address = url && onEnter(h("input.address", { ariaLabel: "Address", value: url }), (text) => context.send("go", "", text));
  const drawing = h(`div.frame.${device}`, { inert: !act },
    device === "browser" && h("div.chrome", {}, h("span.dots"), address, h("span.page-title", {}, title)),
    extent && elements.filter(({ box }) => box).length * 2 > elements.length
      ? [canvas(elements, device === "phone" ? [0, 0, ...extent.slice(2)] : extent, context), flow(elements.filter(({ box }) => !box), context)]
      : flow(elements, context),
    isCut && h("p.quiet", {}, "The rest is in the raw text."),
  );
  const toggle = button(".raw-toggle", () => show(!showsRaw), { name: "raw" }, "Raw text");
  function show(isRaw) {
    [showsRaw, drawing.hidden, raw.hidden, toggle.ariaPressed] = [isRaw, isRaw, !isRaw, String(isRaw)];
    onToggle?.(isRaw);
  }
  show(showsRaw);
  const pad = act && keys.map((key) => button(".key", () => context.send("key", "", key), { name: key }, key));
  return h("div.device", {}, drawing, raw, h("div.keys", {}, pad, toggle));
}

function onEnter(input, handle) {
  input.onkeydown = (event) => event.key === "Enter" && !event.isComposing && (event.preventDefault(), handle(input.value));
  return input;
}

/** Each element where its bounds put it. */
function canvas(elements, [left, top, right, bottom], context) {
  const [width, height] = [Math.max(right - left, 1), Math.max(bottom - top, 1)];
  const share = (length, whole) => `${(100 * length) / whole}%`;
  const placed = elements.filter(({ box }) => box).map((element) => {
    const [node, [x, y, endX, endY]] = [draw(element, [], context), element.box];
    const size = { width: share(endX - x, width), height: share(endY - y, height) };
    Object.assign(node.style, { left: share(x - left, width), top: share(y - top, height), ...size });
    return node;
  });
  return h("div.canvas", { style: `aspect-ratio: ${Math.max(width / height, 0.3)}` }, placed);
}

/** Elements with no bounds, nested by their indentation. */
function flow(elements, context) {
  const path = [{ depth: -1, children: [] }];
  for (const element of elements) {
    while (path.at(-1).depth >= element.depth || path.length > DEEPEST) path.pop();
    const branch = { ...element, children: [] };
    path.at(-1).children.push(branch);
    path.push(branch);
  }
  return h("div.flow", {}, path[0].children.map((element) => draw(element, element.children, context)));
}

function draw(element, children, context) {
  const node = control(element, children, context);
  node.classList.add("element", `is-${element.shape}`, ...element.states);
  node.classList.toggle("differs", Boolean(context.differs(element)));
  return Object.assign(node, { title: element.line });
}

function control(element, children, context) {
  const { shape, name, value, line, role, clickable, states, box } = element;
  const inside = () => children.map((child) => draw(child, child.children, context));
  const send = (kind, text) => context.send(kind, line, text);
  const named = { name: element.ref, ariaLabel: name || value || null };
  const options = children.filter((child) => child.role === "option");
  if (clickable && shape === "select" && options.length) {
    const list = options.map((option) => h("option", { selected: option.states.includes("selected") }, option.name));
    return h("select", { ...named, onchange: (event) => send("select", event.target.value) }, list);
  }
  if (clickable && (shape === "field" || shape === "select")) {
    // A page's field is filled afresh. On a device, typing adds to what is there.
    const shown = box ? { placeholder: value || name } : { placeholder: name, value };
    const input = h(box ? "textarea" : "input", { ...named, ...shown, spellcheck: false, ondblclick: () => box && send("click") });
    return onEnter(input, (text) => send("type", text));
  }
  const words = box && shape !== "window" && shape !== "dialog" ? value || name : [name, name && value && name !== value && " ", name !== value && value];
  if (clickable && shape === "toggle") {
    const isOn = String(states.includes("checked"));
    return button("", () => send("click"), { ...named, role: "switch", ariaChecked: isOn }, h("span.switch"), h("span", {}, words));
  }
  if (clickable) {
    const press = button("", (event) => (event.stopPropagation(), send("click")), { name: element.ref }, name || value || !children.length ? words : inside());
    const holdsControls = children.some((child) => child.clickable);
    return holdsControls && (name || value) ? h("div.group", {}, press, inside()) : press;
  }
  const layout = children.length ? `.group${ROWS.includes(role) ? ".across" : ""}${role === "generic" ? ".bare" : ""}` : "";
  return h(`div${layout}`, {}, (name || value) && h("span.words", {}, words), inside());
}
