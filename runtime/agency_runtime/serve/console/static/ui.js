// Elements that the pages share. Text only ever becomes a text node: nothing here parses markup.

const LONG_TEXT = 2000;
// Characters that would hide or reorder what a person is asked to approve.
const DECEPTIVE = /[\0-\x08\x0b\x0c\x0e-\x1f\u202a-\u202e\u2066-\u2069]/g;

const ICONS = {
  inbox: "M3 13h5l1.5 3h5l1.5-3h5M3 13l3-8h12l3 8v6H3z",
  runs: "M3 12h4l3-8 4 16 3-8h4",
  playground: "M7 4.5v15l12-7.5z",
  check: "m5 12.5 4.5 4.5L19 7.5",
  cross: "M6 6l12 12M18 6 6 18",
  tool: "m8 8-4 4 4 4M16 8l4 4-4 4M13.5 5l-3 14",
  model: "M12 3l2.2 6.8L21 12l-6.8 2.2L12 21l-2.2-6.8L3 12l6.8-2.2z",
  approval: "M12 3l8 3v6c0 4.5-3.3 7.5-8 9-4.7-1.5-8-4.5-8-9V6zM9 12l2 2 4-4",
  action: "M13 3 5 14h6l-1 7 8-11h-6z",
  goto: "M4 12h16m-6-6 6 6-6 6",
  branch: "M6 3v18M6 15c0-6 12-2 12-9M15 8l3-3 3 3",
  search: "M11 4a7 7 0 1 0 0 14 7 7 0 0 0 0-14zm9 16-4-4",
  alert: "M12 4 2.5 20h19zM12 10v4m0 3v.01",
  lock: "M6 11h12v9H6zm2 0V8a4 4 0 0 1 8 0v3",
};

const visible = (text) =>
  text.replace(DECEPTIVE, (each) => `\\u${each.charCodeAt(0).toString(16).padStart(4, "0")}`);

const nodes = (children) =>
  children
    .flat(Infinity)
    .filter((child) => child || child === 0)
    .map((child) => (child instanceof Node ? child : visible(String(child))));

/** `h("a.one.two", { href }, "text")`. The properties may be left out, and empty children are. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes);
  const properties = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(properties)) {
    if (name === "style") Object.assign(element.style, value);
    else if (name === "list" || name.includes("-")) element.setAttribute(name, value);
    else element[name] = value;
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...nodes(children));
  return element;
}

/**
 * Gives `parent` a child for each `[key, data, build]`. One whose data has not changed is left
 * alone, so that a live page keeps the reader's focus and selection.
 */
export function sync(parent, items) {
  const old = new Map([...parent.children].map((child) => [child.key, child]));
  const wanted = items.filter(Boolean).map(([key, data, build]) => {
    const [kept, drawn] = [old.get(key), JSON.stringify(data)];
    if (kept && kept.drawn === drawn) return kept;
    const made = Object.assign(build(data), { key, drawn });
    if (kept?.open) made.open = true;
    return made;
  });
  const staying = new Set(wanted);
  const focused = [...old.values()].find((child) => child.contains(document.activeElement));
  for (const child of old.values()) if (!staying.has(child)) child.remove();
  let next = parent.firstElementChild;
  for (const child of wanted) {
    if (child === next) next = next.nextElementSibling;
    else parent.insertBefore(child, next);
  }
  if (focused && !focused.contains(document.activeElement)) {
    const successor = wanted.find((child) => child.key === focused.key);
    successor?.querySelector("a, button, summary")?.focus({ preventScroll: true });
  }
  return parent;
}

/** A `sync` of only the last `size` items, with a button for more. */
export function syncLatest(parent, items, size, noun) {
  const hidden = items.length - (parent.shown ??= size);
  const onclick = () => {
    parent.shown += size;
    syncLatest(parent, items, size, noun);
  };
  const more = () => h("button.more", { onclick }, `Show earlier ${noun} (${count(hidden)})`);
  return sync(parent, [
    hidden > 0 && ["more", items.length + parent.shown, more],
    ...items.slice(-parent.shown),
  ]);
}

export function icon(name) {
  const [svg, path] = ["svg", "path"].map((tag) =>
    document.createElementNS("http://www.w3.org/2000/svg", tag),
  );
  path.setAttribute("d", ICONS[name]);
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.ariaHidden = "true";
  svg.append(path);
  return svg;
}

/** Has a field keep what is typed into it across a reload, until `forget()`. */
export function remembered(name, field) {
  const key = `draft ${name}`;
  field.value = sessionStorage.getItem(key) ?? field.value;
  field.addEventListener("input", () => sessionStorage.setItem(key, field.value));
  field.forget = () => {
    field.value = "";
    sessionStorage.removeItem(key);
  };
  return field;
}

export const link = (page, query = {}) =>
  `#/${page}?${new URLSearchParams(query)}`.replace(/\?$/, "");
export const runLink = (id, query) => link(`runs/${encodeURIComponent(id)}`, query);

export const count = (number) => number.toLocaleString("en");
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

export function dollars(cost) {
  const digits = cost && cost < 1 ? Math.min(6, 2 - Math.floor(Math.log10(cost))) : 2;
  return `$${cost.toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: digits })}`;
}

export function duration(ms) {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < 60_000) return `${(ms / 1000).toFixed(1)} s`;
  return `${Math.floor(ms / 60_000)} min ${Math.floor((ms % 60_000) / 1000)} s`;
}

function age(date) {
  const minutes = (Date.now() - date) / 60_000;
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${Math.floor(minutes)} min ago`;
  if (minutes < 24 * 60) return `${Math.floor(minutes / 60)} h ago`;
  return date.toLocaleDateString(undefined, { dateStyle: "medium" });
}

export function when(seconds) {
  const date = new Date(seconds * 1000);
  return h("time", { dateTime: date.toISOString(), title: date.toLocaleString() }, age(date));
}

setInterval(() => {
  for (const each of document.querySelectorAll("time")) fill(each, age(new Date(each.dateTime)));
}, 20_000);

export const status = (name) => h(`span.status.${name}`, name);

export const notice = (tone, ...children) =>
  h(
    `.notice.${tone}`,
    { role: "status" },
    icon(tone === "good" ? "check" : "alert"),
    h("p", children),
  );

export const empty = (name, title, ...children) =>
  h(".empty", icon(name), h("h2", title), h("p", children));

export const heading = (title, about, ...tools) =>
  h("header.heading", h("", h("h1", title), about && h("p", about)), h(".tools", tools));

export const panel = (title, ...children) => h("section.panel", h("h2", title), children);

export const labelled = (text, field, ...hints) => h("label.field", h("span", text), field, hints);

export function tags(run) {
  return Object.entries(run.tags).map(([name, value]) =>
    h("a.chip", { href: link("runs", { tag: `${name}=${value}` }) }, h("span", name), " ", value),
  );
}

const isRecord = (value) =>
  value !== null && typeof value === "object" && !Array.isArray(value) && !JSON.isRawJSON?.(value);

export const asText = (value) =>
  typeof value === "string" ? value : JSON.stringify(value, null, 2);

export function shortened(selector, text) {
  if (text.length <= LONG_TEXT) return h(selector, text);
  const onclick = () => fill(element, text);
  const all = h("button.link", { onclick }, `Show all ${count(text.length)} characters`);
  const element = h(selector, text.slice(0, LONG_TEXT), "… ", all);
  return element;
}

/** An object as rows, and anything else as it is. What is to be approved is shown `whole`. */
export function valueView(value, { whole = false } = {}) {
  const show = (tag, part) =>
    (whole ? h : shortened)(`${tag}.${typeof part === "string" ? "text" : "json"}`, asText(part));
  if (!isRecord(value) || !Object.keys(value).length) return show("div", value);
  const rows = Object.entries(value).map(([name, part]) => [h("dt", name), show("dd", part)]);
  return h("dl.value", rows);
}

const TOKENS =
  /(\/\/.*)|("(?:\\.|[^"\\])*"?)|\b(\d[\d.]*)\b|\b(def|node|const|let|return|if|else|for|while|in|match|raise|raises|interrupt|handle|with|guard|fork|race|as|import|export|from|type|effect|destructive|idempotent|thread|try|catch|goto|throw|true|false|null)\b/g;

function highlighted(line) {
  const parts = [];
  let end = 0;
  for (const found of line.matchAll(TOKENS)) {
    const kind = ["comment", "string", "number", "keyword"][found.slice(1).findIndex(Boolean)];
    parts.push(line.slice(end, found.index), h(`span.${kind}`, found[0]));
    end = found.index + found[0].length;
  }
  return [parts, line.slice(end)];
}

export function sourceView({ place, line, first, lines, edited }) {
  const rows = lines?.map((text, at) =>
    h(first + at === line ? "mark" : "", h("i", first + at), h("code", highlighted(text))),
  );
  const remark = lines ? edited && "edited since this run" : "the file is not on this machine";
  return h(
    "figure.source",
    h("figcaption", place, remark && h("span", remark)),
    rows && h("pre", rows),
  );
}

function callView(call) {
  const state = call.result ? (call.result.failed ? "failed" : "done") : "open";
  const outcome = { failed: "failed", done: "", open: "no result yet" }[state];
  return h(
    `details.call.${state}`,
    h(
      "summary",
      icon("tool"),
      h("b", call.name),
      h("code", call.text.slice(0, 200)),
      h("small", outcome),
    ),
    h("h4", "Arguments"),
    shortened(".json", call.text),
    call.result && [h("h4", "Result"), valueView(call.result.value)],
  );
}

export function messageView(message) {
  const role = ["user", "assistant", "tool"].includes(message.role) ? message.role : "system";
  const cost = message.cost ? dollars(message.cost) : "";
  const about = [message.model, cost, message.isEarlier && "earlier turn"].filter(Boolean);
  return h(
    `.message.${role}`,
    h("header", h("b", message.role), h("small", about.join(" · "))),
    message.isPartial
      ? h(".text.streaming", message.text)
      : message.text && shortened(".text", message.text),
    message.calls.map(callView),
  );
}

export const messageItems = (messages) => messages.map((each, at) => [at, each, messageView]);
