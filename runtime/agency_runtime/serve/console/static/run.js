// One run, live or finished.

import { follow, post } from "./api.js";
import { Approvals } from "./approvals.js";
import {
  asText,
  count,
  dollars,
  duration,
  empty,
  fill,
  h,
  icon,
  link,
  messageItems,
  notice,
  panel,
  plural,
  runLink,
  shortened,
  sourceView,
  status,
  sync,
  syncLatest,
  tags,
  valueView,
  when,
} from "./ui.js";

const QUESTIONS = {
  cancel: ["Cancel this run?", "It stops for good. What it has done already is not undone."],
  recover: [
    "Take this run over?",
    "It goes on from its last step. A process that is still working on it is stopped.",
  ],
  delete: [
    "Delete this run?",
    "It is erased from the store. What it added to a conversation stays there.",
  ],
};

export function runPage(page, { signal, query, id }) {
  const [top, said, alerts, waiting, content, side] = [
    h(""),
    h(""),
    h(".stack"),
    h(".stack"),
    h(".stack"),
    h(".stack"),
  ];
  const [threads, steps] = [h(".stack"), h(".timeline")];
  const tabs = h("nav.tabs", { "aria-label": "Views of the run" });
  let view = query.get("view") === "timeline" ? "timeline" : "messages";
  let latest;
  fill(
    page,
    top,
    h(".stack", said, alerts, waiting, h(".columns", h(".stack", tabs, content), side)),
  );
  const approvals = new Approvals(waiting, { refresh: () => refresh() });

  async function act(action) {
    const isSafe = action === "recover" && latest.status !== "running";
    if (!isSafe && !(await confirmed(action))) return;
    try {
      await post("run", { id, action });
      fill(said);
      if (action === "delete") location.hash = link("runs");
    } catch (error) {
      fill(said, notice("bad", error.message));
    }
    refresh();
  }

  function tab([name, number, isCurrent]) {
    const href = runLink(id, { view: name });
    const onclick = (event) => {
      event.preventDefault();
      history.replaceState(null, "", href);
      view = name;
      show(latest);
    };
    return h(
      "span",
      h("a", { href, onclick, ariaCurrent: String(isCurrent) }, name, h("small", count(number))),
    );
  }

  function show(run) {
    latest = run;
    const messages = run.threads.reduce((sum, thread) => sum + thread.messages.length, 0);
    sync(top, [["title", [run.status, run.canRecover], () => title(run, act)]]);
    sync(alerts, [
      run.problem && ["problem", run.problem, (text) => notice("bad", text)],
      run.error && ["error", run.error, errorView],
    ]);
    approvals.show(run);
    const sizes = Object.entries({ messages, timeline: run.steps.length });
    sync(
      tabs,
      sizes.map(([name, size]) => [name, [name, size, name === view], tab]),
    );
    if (view === "timeline") showTimeline(steps, run);
    else showThreads(threads, run);
    const nothing = () =>
      view === "timeline"
        ? empty("runs", "No steps", "Model calls, tools and approvals appear here.")
        : empty(
            "model",
            "No messages",
            run.status === "running"
              ? "No model has replied yet."
              : "This run stored no conversation.",
          );
    sync(content, [
      Object.fromEntries(sizes)[view]
        ? [view, 0, () => (view === "timeline" ? steps : threads)]
        : ["nothing", [view, run.status], nothing],
    ]);
    sync(side, [
      run.result && ["result", run.result, ({ value }) => panel("Result", valueView(value))],
      run.arguments.length > 0 && [
        "arguments",
        run.arguments,
        (given) => panel("Arguments", valueView(named(given))),
      ],
      ["cost", [run.charges, run.maxCost, run.maxTime && run.elapsed], () => costView(run)],
      ["details", [run.status, run.elapsed, run.build], () => detailsView(run)],
    ]);
  }

  const refresh = follow(signal, id, show, (error) => {
    const title = error.status === 404 ? "No such run" : "This run cannot be shown";
    fill(
      page,
      empty("search", title, error.message, " ", h("a", { href: link("runs") }, "See all runs")),
    );
  });
}

const named = (given) =>
  Object.fromEntries(given.map(([name, value], at) => [name ?? `#${at + 1}`, value]));

function title(run, act) {
  const button = (action, name, selector = "button") =>
    h(selector, { onclick: () => act(action) }, name);
  return h(
    "header.heading",
    h(
      "",
      h("p.crumbs", h("a", { href: link("runs") }, "Runs"), " / ", h("code", run.id)),
      h(".titled", h("h1", run.node), status(run.status)),
    ),
    h(
      ".tools",
      run.canRecover &&
        button("recover", "Recover", run.status === "running" ? "button" : "button.primary"),
      ["running", "paused", "parked"].includes(run.status) && button("cancel", "Cancel"),
      button("delete", "Delete", "button.danger"),
    ),
  );
}

function confirmed(action) {
  const [question, consequence] = QUESTIONS[action];
  const choices = h(
    "form.tools",
    { method: "dialog" },
    h("button", "Leave it"),
    h("button.danger", { value: "yes" }, `Yes, ${action} it`),
  );
  const dialog = h(
    "dialog",
    { "aria-label": question },
    h("h2", question),
    h("p", consequence),
    choices,
  );
  document.querySelector("main").append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    };
  });
}

export function errorView({ text, value, overBudget, source }) {
  const hasData = value != null && asText(value) !== "{}";
  return h(
    "section.error",
    h(
      "",
      h("h2", icon("alert"), overBudget ? "Over budget" : "The run failed"),
      shortened(".text", text),
      hasData && valueView(value),
    ),
    source && sourceView(source),
  );
}

function showThreads(parent, { threads }) {
  const frame = ([id, label, from, hidden]) =>
    h(
      "section.panel.thread",
      h(
        "h2",
        label || (id === "t0" ? "Main thread" : "Thread"),
        h("code", id),
        h(
          "small",
          [from && `branches from ${from}`, hidden && "hidden"].filter(Boolean).join(" · "),
        ),
      ),
      h(".messages"),
    );
  const draw = () => {
    const byId = new Map(threads.map((thread) => [thread.id, thread]));
    for (const { key, lastChild } of parent.querySelectorAll(".thread")) {
      syncLatest(lastChild, messageItems(byId.get(key).messages), 100, "messages");
    }
  };
  const limit = (parent.shown ??= 30);
  const onclick = () => {
    parent.shown += 100;
    showThreads(parent, { threads });
  };
  const more = () =>
    h("button.more", { onclick }, `Show more threads (${count(threads.length - limit)})`);
  sync(parent, [
    ...threads
      .slice(0, limit)
      .map((each) => [each.id, [each.id, each.label, each.parent, each.hidden], frame]),
    threads.length > limit && ["more", [threads.length, limit], more],
  ]);
  draw();
}

/** Each step with its depth. A branch follows the tool that it runs, or else has a row of its own. */
function outline(steps) {
  const byBranch = Map.groupBy(steps, (step) => step.branch);
  const [rows, placed] = [[], new Set([0])];
  const place = (step, depth) => {
    rows.push({ ...step, depth });
    if (step.runsIn && !placed.has(step.runsIn)) placeBranch(step.runsIn, depth + 1);
  };
  const placeBranch = (branch, depth) => {
    placed.add(branch);
    for (const step of byBranch.get(branch) ?? []) place(step, depth);
  };
  for (const step of steps) {
    if (step.branch === 0) place(step, 0);
    if (placed.has(step.branch)) continue;
    const ended = byBranch.get(step.branch).at(-1).ended;
    rows.push({
      kind: "branch",
      name: `Branch ${step.branch}`,
      began: step.began,
      ended,
      depth: 0,
      state: "done",
    });
    placeBranch(step.branch, 1);
  }
  return rows;
}

const STATES = { approve: "approved", reject: "rejected", done: "" };

function showTimeline(parent, run) {
  const rows = outline(run.steps);
  const first = rows.reduce((least, row) => Math.min(least, row.began), Infinity);
  const span = Math.max(1, run.elapsed - first);
  const isLive = ["running", "paused"].includes(run.status);
  const share = (ms) => `${(100 * ms) / span}%`;
  const stepView = ([step]) => {
    const isPoint = ["approval", "goto"].includes(step.kind);
    const open = isLive ? (step.kind === "approval" ? "waiting" : "under way") : "unfinished";
    const state = step.state === "open" ? open : (STATES[step.state] ?? step.state);
    const billed = [step.tokens && plural(step.tokens, "token"), step.cost && dollars(step.cost)];
    const bar = { left: share(step.began - first), width: share(step.ended - step.began) };
    return h(
      `details.step.is-${step.kind}.${step.state}`,
      h(
        "summary",
        { "data-item": "" },
        h(
          "span.name",
          { style: { paddingLeft: `${Math.min(step.depth, 6) * 18}px` } },
          icon(step.kind),
          h("b", step.name === "unknown" ? "question" : step.name),
          h("small", state),
        ),
        h("span.track", h("i", { style: bar })),
        h("small", isPoint ? "" : duration(step.ended - step.began)),
      ),
      h("small", [`At ${duration(step.began)}`, ...billed].filter(Boolean).join(" · ")),
      step.text && shortened(".text", step.text),
      step.value != null && valueView(step.value),
    );
  };
  syncLatest(
    parent,
    rows.map((row, at) => [at, [row, span, isLive], stepView]),
    200,
    "steps",
  );
}

function meter(name, used, limit, format) {
  const share = limit ? used / limit : 1;
  return h(
    ".budget",
    h("meter", { value: share, low: 0.8, high: 0.999, optimum: 0, "aria-label": name }),
    h(
      "small",
      `${format(used)} of a ${format(limit)} ${name.toLowerCase()}`,
      h("span", `${Math.round(100 * share)}%`),
    ),
  );
}

function costView({ cost, charges, maxCost, maxTime, elapsed }) {
  const chargeView = (charge) =>
    h(
      "li",
      h(
        "span",
        h("b", charge.model),
        h(
          "small",
          `${count(charge.tokens - charge.output_tokens)} in · ${count(charge.output_tokens)} out`,
          charge.kind !== "completion" && ` · ${charge.kind}`,
        ),
      ),
      h("span", dollars(charge.cost), charge.estimated_cost > 0 && h("small", "partly estimated")),
    );
  return panel(
    "Cost",
    h("p.figure", dollars(cost), maxCost === null && h("small", "no budget")),
    maxCost !== null && meter("Budget", cost, maxCost, dollars),
    maxTime !== null && meter("Time limit", elapsed, maxTime, duration),
    charges.length > 0 && h("ul.charges", charges.map(chargeView)),
  );
}

function detailsView(run) {
  const conversation = run.conversationId;
  const facts = {
    Started: when(run.createdAt),
    "Working time": duration(run.elapsed),
    File: run.file,
    Conversation: conversation && h("a", { href: link("runs", { conversation }) }, conversation),
    "Task queue": run.queue,
    Build: run.build && h("code", run.build),
    Tags: Object.keys(run.tags).length > 0 && h(".chips", tags(run)),
  };
  const rows = Object.entries(facts).map(([name, fact]) => fact && [h("dt", name), h("dd", fact)]);
  return panel("Details", h("dl.facts", rows));
}
