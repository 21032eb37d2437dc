// Calls to the server, each with the key from the operator's link.

/** `status` is HTTP's, or 0 if the server could not be reached. */
export class Failure extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** Moves the key out of the address bar, where a shared screen would show it. It lasts as long as the tab. */
export function takeKey() {
  const given = location.hash.match(/^#key=([\w-]+)/);
  if (given) {
    sessionStorage.setItem("key", given[1]);
    history.replaceState(null, "", location.pathname);
  }
  return sessionStorage.getItem("key");
}

function lost(error) {
  if (error.name === "AbortError") throw error;
  throw new Failure(0, "The server does not answer. Is it still running?");
}

export async function send(method, path, body, signal) {
  const headers = { "dreamenv-playground-key": sessionStorage.getItem("key") };
  const response = await fetch(`/playground/${path}`, { method, headers, body: JSON.stringify(body), signal }).catch(lost);
  if (response.ok) return response;
  const refusal = await response.json().catch(() => null);
  throw new Failure(response.status, refusal?.error?.message ?? `The server answered ${response.status}.`);
}

export const call = async (...request) => (await send(...request)).json();

/** The episode after the step. `watch` is given what the model has written so far. */
export async function step(id, body, signal, watch) {
  const response = await send("POST", `episodes/${id}/step`, body, signal);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unread = "";
  let last = {};
  for (let chunk; !(chunk = await reader.read().catch(lost)).done; ) {
    const lines = (unread + chunk.value).split("\n");
    unread = lines.pop();
    if (lines.length) last = JSON.parse(lines.at(-1)); // each line takes the place of those before
    if (last.progress) watch(last.progress);
  }
  if (last.episode) return last.episode;
  throw new Failure(last.error?.status ?? 0, last.error?.message ?? "The server stopped during the step.");
}
