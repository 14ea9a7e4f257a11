// Chooses the page from the address, which holds all that a reload needs.

import { connection, get, poll } from "./api.js";
import { inboxPage } from "./approvals.js";
import { playgroundPage } from "./playground.js";
import { runPage } from "./run.js";
import { runsPage } from "./runs.js";
import { fill, h, icon, labelled, link, notice } from "./ui.js";

const PAGES = { inbox: inboxPage, runs: runsPage, playground: playgroundPage };
const main = document.querySelector("main");
const badge = h("span.badge");
const links = Object.keys(PAGES).map((name) =>
  h(
    "a",
    { href: link(name), name },
    icon(name),
    h("span", capitalized(name)),
    name === "inbox" && badge,
  ),
);
const session = new AbortController();
let visit = new AbortController();
let program;

function capitalized(name) {
  return name[0].toUpperCase() + name.slice(1);
}

function route() {
  if (!program || session.signal.aborted) return;
  const address = new URL(location.hash.slice(1) || "/", location.origin);
  const [, wanted, id] = address.pathname.match(/^\/([^/]*)\/?(.*)/) ?? [];
  const name = Object.hasOwn(PAGES, wanted) ? wanted : "inbox";
  const [page, focused] = [h(".page"), document.activeElement.id];
  visit.abort();
  visit = new AbortController();
  for (const each of links) each.ariaCurrent = each.name === name ? "page" : null;
  document.title = `${capitalized(name)} · ${program.name}`;
  fill(main, page);
  scrollTo(0, 0);
  const context = { signal: visit.signal, query: address.searchParams, program };
  if (name === "runs" && id) runPage(page, { ...context, id: decoded(id) });
  else PAGES[name](page, context);
  (document.getElementById(focused) ?? main).focus({ preventScroll: true });
}

// Unlike `decodeURIComponent`, this takes a stray `%` for itself.
function decoded(text) {
  return new URLSearchParams(`=${text.replace(/[+&]/g, encodeURIComponent)}`).get("");
}

function askForKey() {
  if (session.signal.aborted) return;
  session.abort();
  visit.abort();
  // A key that a header cannot hold would fail every request, with no way back to this form.
  const key = h("input", {
    type: "password",
    required: true,
    pattern: "[ -~]+",
    autocomplete: "current-password",
  });
  const onsubmit = (event) => {
    event.preventDefault();
    sessionStorage.setItem("key", key.value);
    location.reload();
  };
  const form = h(
    "form.panel.form.unlock",
    { onsubmit },
    icon("lock"),
    h("h1", "This server needs its key"),
    sessionStorage.getItem("key") && notice("bad", "That key was refused."),
    labelled("API key", key, h("small", "It is kept only until this tab is closed.")),
    h("button.primary", "Open the console"),
  );
  fill(main, form);
  key.focus();
}

function onKey(event) {
  if (
    event.target.closest("input, textarea, select, dialog") ||
    event.ctrlKey ||
    event.metaKey ||
    event.altKey
  )
    return;
  const step = { j: 1, k: -1 }[event.key];
  if (step) {
    const items = [...main.querySelectorAll("[data-item]")];
    items[items.indexOf(event.target.closest("[data-item]")) + step]?.focus();
  } else if (event.key === "/") {
    event.preventDefault();
    main.querySelector("input[type=search], textarea")?.focus();
  }
}

fill(document.querySelector("aside nav"), links);
addEventListener("hashchange", route);
addEventListener("keydown", onKey);
connection.addEventListener("locked", askForKey);
connection.addEventListener("reach", ({ detail }) => {
  const banner = document.getElementById("offline");
  if (banner.hidden !== !detail) fill(banner, detail && `${detail} Trying again…`).hidden = !detail;
});

const look = async () => {
  if (!program) {
    program = await get("program");
    fill(document.getElementById("name"), program.name);
    route();
  }
  const { runs, next } = await get("runs", { status: "paused" });
  const waiting = runs.reduce((sum, run) => sum + run.waiting.length, 0);
  fill(badge, waiting > 0 && `${waiting}${next ? "+" : ""}`);
};
poll(
  session.signal,
  look,
  (error) => program || fill(main, h(".page", notice("bad", error.message))),
);
