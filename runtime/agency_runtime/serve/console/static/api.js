// Requests to the server. Pages poll it, so that a reload or a restart loses nothing.

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** Tells of "locked", when a key is wanted, and of "reach", with why the server is out of it. */
export const connection = new EventTarget();

/** An id too large for a JavaScript number keeps its digits, where the browser can. */
export function parse(text) {
  return JSON.parse(text, (_, value, context) =>
    Number.isInteger(value) && !Number.isSafeInteger(value) && JSON.rawJSON
      ? JSON.rawJSON(context.source)
      : value,
  );
}

async function request(path, options) {
  const key = sessionStorage.getItem("key");
  const headers = { "Content-Type": "application/json" };
  if (key) headers.Authorization = `Bearer ${key}`;
  let response, text;
  try {
    response = await fetch(`console/${path}`, { ...options, headers });
    text = await response.text();
  } catch {
    throw new Refusal(503, "The server cannot be reached.");
  }
  if (response.status === 401) connection.dispatchEvent(new Event("locked"));
  const isJson = response.headers.get("Content-Type")?.includes("json");
  const body = isJson && text ? parse(text) : null;
  if (response.ok) return body;
  throw new Refusal(response.status, body?.error ?? `The server answered ${response.status}.`);
}

export const get = (path, query = {}) => request(`${path}?${new URLSearchParams(query)}`);
export const post = (path, body) => request(path, { method: "POST", body: JSON.stringify(body) });

/**
 * Calls `look` until `signal` aborts. It may give the milliseconds to wait, and `onRefusal` hears
 * what trying again will not mend. Returns a function that has it look at once.
 */
export function poll(signal, look, onRefusal = () => {}) {
  let wake = () => {};
  let isDue = false;
  const report = (detail) => connection.dispatchEvent(new CustomEvent("reach", { detail }));
  (async () => {
    while (!signal.aborted) {
      const began = performance.now();
      let wait = 1500;
      isDue = false;
      try {
        wait = (await look()) ?? wait;
        report(null);
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        if (error.status > 500) report(error.message);
        else if (!signal.aborted) onRefusal(error);
      }
      // A slow store, or a tab in the background, is asked less often.
      wait = Math.max(wait, 2 * (performance.now() - began), document.hidden ? 5000 : 0);
      if (!isDue) await new Promise((resolve) => setTimeout((wake = resolve), wait));
    }
  })();
  return () => {
    isDue = true;
    wake();
  };
}

/** Calls `show` with a run whenever it has changed. */
export function follow(signal, id, show, onRefusal) {
  let run = null;
  const look = async () => {
    const changed = await get("run", { id, version: run?.version ?? "" });
    if (changed && !signal.aborted) show((run = changed));
    return { running: 200, paused: 1500 }[run?.status] ?? 5000;
  };
  return poll(signal, look, onRefusal);
}
