// The page's state, what changes it, and drawing it. A branch is an episode as the server last described it.

import * as api from "./api.js";
import { badge, branchName, comparisonView } from "./compare.js";
import { composer } from "./composer.js";
import { showControls } from "./controls.js";
import { $, button, count, fill, h, offer, submitting } from "./dom.js";
import { liveView, promptOf, stepView, terminalView } from "./steps.js";
import { screenView } from "./wireframe.js";

const worlds = new Map();
const drawnSteps = new WeakMap();
let branches = [];
let current, compared, differences, stepping;
let showsRaw = false;
let queue = Promise.resolve();
let waiting = 0;

/** Changes are made one at a time, in the order asked for. Resolves to whether this one worked. */
function change(work) {
  waiting += 1;
  document.body.ariaBusy = "true";
  return (queue = queue.then(async () => {
    fill($("notice"));
    const worked = await work().then(() => true, explain);
    await compare().catch(explain);
    if (current) draw();
    document.body.ariaBusy = String(--waiting > 0);
    return worked;
  }).catch(reportError));
}

function explain(error) {
  if (!(error instanceof api.Failure)) reportError(error);
  if (error.status === 401 || error.status === 403) return lock();
  const title = { 404: "This episode has ended.", 502: "The simulator failed, and the episode is unchanged." }[error.status];
  const dismiss = button(".plain", () => fill($("notice")), { ariaLabel: "Dismiss" }, "×");
  fill($("notice"), h("div", {}, title && h("b", {}, title), error.message), dismiss);
  return false;
}

function lock() {
  current = null;
  [$("locked").hidden, $("app").hidden, $("choice").hidden] = [false, true, true];
  return false;
}

function update(branch, episode) {
  const steps = [...branch.steps.slice(0, episode.since), ...episode.steps];
  return Object.assign(branch, episode, { steps, score: null });
}

function add(episode, number = Math.max(-1, ...branches.map((branch) => branch.number)) + 1) {
  branches.push((current = update({ number, steps: [] }, episode)));
}

const post = (path, body) => api.call("POST", `episodes/${current.id}/${path}`, body);
const control = (controls) => change(async () => update(current, await post("controls", controls())));
const fork = (steps) => stepping || change(async () => add(await post("fork", { steps })));

/** A new branch. It takes the place of one that has nothing in it yet. */
async function begin(choice) {
  const episode = await api.call("POST", "episodes", choice);
  if (current && !current.steps.length && !current.instructions) await close(current);
  add(episode);
}

async function close(branch) {
  await api.call("DELETE", `episodes/${branch.id}`);
  branches = branches.filter((other) => other !== branch);
  if (current === branch) current = branches.at(-1);
}

const rivals = () => branches.filter((branch) => branch !== current && branch.world === current?.world);
const pair = () => [current, compared].sort((one, other) => one.number - other.number);

async function compare() {
  const rival = rivals().includes(compared) && compared;
  const path = rival && pair().map(({ id }) => id).join("/compare/");
  compared = null; // and so it stays, if either has ended
  if (rival) [differences, compared] = [(await api.call("GET", `episodes/${path}`)).steps, rival];
}

/** Resolves to whether the step was taken. Null if another is under way. */
function act(step) {
  if (stepping) return null;
  const { signal } = (stepping = new AbortController());
  const instruction = $("instruction").value;
  const origin = document.activeElement;
  let isTaken = false;
  return change(async () => {
    const [live, before] = [liveView(() => stepping.abort()), current.steps.length];
    fill($("live"), live.node);
    showBusy(true);
    scrollDown();
    try {
      const watch = (progress) => following(() => live.show(progress));
      update(current, await api.step(current.id, { ...step, instruction }, signal, watch));
    } catch (error) {
      if (!signal.aborted) throw error;
      update(current, await api.call("GET", `episodes/${current.id}`));
    } finally {
      live.stop();
      fill($("live"));
      showBusy(false);
      stepping = null;
      if (document.activeElement === document.body) origin.focus();
    }
    isTaken = current.steps.length > before;
    if (isTaken) $("instruction").value = "";
    fill($("status"), isTaken ? `Step ${current.steps.length}: ${current.steps.at(-1).source}` : "Cancelled");
  }).then(() => isTaken);
}

async function save() {
  const response = await api.send("GET", `episodes/${current.id}/trajectory`);
  const href = URL.createObjectURL(await response.blob());
  h("a", { href, download: `${current.world}-${branchName(current)}.jsonl` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function showBusy(isBusy) {
  document.body.classList.toggle("stepping", isBusy);
  for (const fieldset of document.querySelectorAll("fieldset")) fieldset.disabled = isBusy;
}

const scrollDown = () => ($("log").scrollTop = $("log").scrollHeight);

/** Keep the end in view, unless the reader has scrolled away from it. */
function following(redraw) {
  const isAtEnd = $("log").scrollHeight - $("log").scrollTop - $("log").clientHeight < 40;
  redraw();
  if (isAtEnd) scrollDown();
}

function draw() {
  const world = worlds.get(current.world);
  sessionStorage.setItem("branches", JSON.stringify(branches.map(({ id, number }) => [id, number])));
  [$("locked").hidden, $("app").hidden, $("choice").hidden] = [true, false, false];
  offer($("world"), [...worlds.keys()].map((name) => [name, name]), world.name);
  const tasks = world.tasks.map((name) => [name, name]);
  offer($("task"), world.defaultTask ? tasks : [["", "none"], ...tasks], current.task?.name);
  $("seed").value = current.seed;
  drawBar();
  drawStage(world);
  fill($("suggestions"), world.suggestions.length > 0 && h("span.quiet", {}, "Try"),
    world.suggestions.map(({ label, action }) => button("", () => act({ action }), { name: label, title: label }, label)));
  showControls(current, world, control);
  const shown = [current.id, current.steps.length, compared?.id].join();
  if ($("log").dataset.shown !== shown) scrollDown();
  $("log").dataset.shown = shown;
}

function drawBar() {
  const choose = (branch) => change(async () => ([current, compared] = [branch, branch === compared ? current : compared]));
  fill($("branches"), branches.map((branch) => h("span.branch", {},
    button("", () => choose(branch), { name: branch.id, ariaLabel: `Branch ${branchName(branch)}`, ariaCurrent: String(branch === current) },
      badge(branch), branch.world, h("span.quiet", {}, count(branch.steps.length, "step"))),
    branches.length > 1 && button(".plain", () => change(() => close(branch)), { ariaLabel: `Close ${branchName(branch)}` }, "×"),
  )));
  const others = rivals().map((branch) => [branch.id, `Compare with ${branchName(branch)}`]);
  offer($("compare"), [["", compared ? "Stop comparing" : "Compare"], ...others], compared?.id);
  $("compare").disabled = !others.length;
  $("undo").disabled = !current.steps.length;
}

function drawStage(world) {
  $("stage").className = `card ${world.look}${compared ? " comparing" : ""}`;
  world.composer ??= composer(world, act);
  world.composer.update(current);
  if (!$("composer").contains(world.composer.node)) fill($("composer"), world.composer.node);
  const onToggle = (isRaw) => (showsRaw = isRaw);
  fill($("screen"), world.look === "gui" && !compared && screenView(current, { act, showsRaw, onToggle }));
  if (compared) return fill($("steps"), comparisonView(pair(), differences));
  const steps = current.steps.map((step, at) => {
    if (!drawnSteps.has(step)) drawnSteps.set(step, stepView(step, at + 1, world, { act, fork }));
    return drawnSteps.get(step);
  });
  const start = world.look !== "gui" && world.start.trim() !== promptOf(world.start) && h("div.start", {}, terminalView(world.start));
  const hint = { gui: "Click the screen, or type in a field and press Enter.", tools: "Call a tool, or try a suggestion." }[world.look];
  fill($("steps"), start, steps, !steps.length && hint && h("p.hint", {}, hint));
}

async function load() {
  if (!api.takeKey()) return lock();
  for (const world of await api.call("GET", "worlds")) worlds.set(world.name, world);
  [branches, current] = [[], null];
  let ended;
  for (const [id, number] of JSON.parse(sessionStorage.getItem("branches")) ?? []) {
    await api.call("GET", `episodes/${id}`).then((episode) => add(episode, number), (error) => (ended = error));
  }
  if (!current) await begin({ world: worlds.keys().next().value });
  if (ended) throw ended;
}

function start(choice) {
  return change(() => begin({ world: current.world, seed: current.seed, task: current.task?.name, ...choice }));
}

$("world").onchange = () => start({ world: $("world").value, task: null });
$("task").onchange = () => start({ task: $("task").value || null });
$("choice").onsubmit = submitting(() => start({ seed: $("seed").value }));
$("undo").onclick = () => change(async () => update(current, await post("undo")));
$("fork").onclick = () => fork();
$("save").onclick = () => change(save);
$("compare").onchange = ({ target: { value } }) => change(async () => (compared = branches.find(({ id }) => id === value)));
$("instructions").onchange = ({ target: { value } }) => control(() => ({ instructions: value }));
$("scoring").onsubmit = submitting(() => change(async () => (current.score = await post("score", { answer: $("answer").value }))));
$("stage").onclick = ({ target }) => target === $("stage") && $("composer").querySelector("input")?.focus();
addEventListener("keydown", ({ key }) => key === "Escape" && stepping?.abort());
addEventListener("hashchange", () => change(load));
change(load).then(() => $("composer").querySelector("input, textarea")?.focus({ preventScroll: true }));
