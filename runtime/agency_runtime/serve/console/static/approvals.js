// The card on which a person answers an interrupt, and the inbox of them.

import { follow, get, parse, poll, post } from "./api.js";
import {
  asText,
  empty,
  fill,
  h,
  heading,
  icon,
  labelled,
  link,
  messageItems,
  notice,
  remembered,
  runLink,
  sourceView,
  sync,
  syncLatest,
  tags,
  valueView,
  when,
} from "./ui.js";

const RUNS_AT_ONCE = 10;
// As in `const name = interrupt(...)`, where the answer's value is used.
const USES_VALUE = /^[^"]*[=(,:[]\s*(raise|interrupt)\b/;

/** Keeps a card in `parent` for each interrupt of one run. An answered card stays in its place. */
export class Approvals {
  #cards = new Map();

  constructor(parent, options) {
    Object.assign(this, { parent, options });
  }

  show(run) {
    for (const asked of run.interrupts.filter(({ id }) => !this.#cards.has(id))) {
      this.#cards.set(asked.id, new Card(run, asked, this.options));
      this.parent.append(this.#cards.get(asked.id).element);
    }
    for (const card of this.#cards.values()) card.show(run);
  }

  lose() {
    for (const card of this.#cards.values()) card.settle("warn", "The run has been deleted.");
  }
}

class Card {
  constructor(run, asked, { refresh, inInbox }) {
    Object.assign(this, { run, asked, refresh, inInbox });
    this.remark = h(".remark");
    this.controls = h("fieldset", this.#form());
    this.footer = h("footer", this.remark, this.controls);
    // A guard's message has all its figures.
    const data =
      asked.effect === "std::guard" ? { draft: asked.value.draftValue ?? undefined } : asked.value;
    const hasData = asText(data) !== "{}";
    const question = h(
      ".question",
      h("h3", asked.text || "Go on?"),
      hasData && valueView(data, { whole: true }),
      asked.source && sourceView(asked.source),
    );
    this.element = h(
      "article.approval",
      { tabIndex: -1, "data-item": "", "aria-label": `Approval: ${asked.text}` },
      h(
        "header",
        h("span.effect", icon("approval"), asked.effect === "unknown" ? "question" : asked.effect),
        inInbox && [
          h("a", { href: runLink(run.id) }, h("b", run.node), " ", h("code", run.id)),
          tags(run),
        ],
        when(run.updatedAt),
      ),
      h(".body", question, inInbox && conversationBefore(run, asked)),
      this.footer,
    );
  }

  #form() {
    const draft = `${this.run.id} ${this.asked.id}`;
    const reason = remembered(`${draft} reason`, h("input", { placeholder: "Optional" }));
    const value = valueField(this.asked, draft);
    const submitting = (type, read) => (event) => {
      event.preventDefault();
      this.#answer(type, read);
    };
    const approve = h("button.primary", icon("check"), "Approve");
    return [
      h(
        "form",
        { onsubmit: submitting("approve", value.read) },
        value.fields,
        approve,
        value.reveal,
      ),
      h(
        "form.rejecting",
        { onsubmit: submitting("reject", () => reason.value || undefined) },
        labelled("Reason", reason),
        h("button.danger", icon("cross"), "Reject"),
      ),
    ];
  }

  async #answer(type, read) {
    const { id } = this.run;
    this.isSending = true;
    this.element.focus({ preventScroll: true });
    this.controls.disabled = true;
    try {
      const answers = { [this.asked.id]: { type, value: read() } };
      await post("run", { id, action: "answer", answers });
      const next = this.run.goesOn ? "" : " The run goes on when its application recovers it.";
      this.settle(type === "approve" ? "good" : "plain", `You ${PAST[type]} this.${next}`);
    } catch (error) {
      fill(this.remark, notice("bad", error.message));
      this.controls.disabled = false;
      if (error.status === 409) this.run = await get("run", { id }).catch(() => this.run);
    }
    this.isSending = false;
    this.show(this.run);
    this.refresh();
  }

  show(run) {
    this.run = run;
    if (this.isSettled || this.isSending) return;
    const steps = run.steps.filter((step) => step.question === this.asked.question);
    const isOpen = steps.at(-1)?.state === "open";
    const isBusy = run.status === "running" && isOpen;
    if (isBusy || run.interrupts.some(({ id }) => id === this.asked.id)) {
      const busy = "The run is acting on another answer. This one can follow when it pauses again.";
      if (isBusy || this.controls.disabled) fill(this.remark, isBusy && notice("plain", busy));
      else if (run.problem) fill(this.remark, notice("bad", run.problem));
      this.controls.disabled = isBusy;
    } else if (run.status === "cancelled" && isOpen) {
      this.settle("warn", "The run was cancelled, so this needs no answer.");
    } else {
      const { state, value } = steps.findLast((step) => step.state !== "open") ?? {};
      const said = value == null ? "." : `: ${asText(value)}`;
      const first = `Somebody else ${PAST[state] ?? "answered"} this first${said}`;
      this.settle("warn", state === "withdrawn" ? "The program has changed this question." : first);
    }
  }

  settle(tone, text) {
    if (this.isSettled) return;
    this.isSettled = true;
    if (this.element.contains(document.activeElement)) this.element.focus({ preventScroll: true });
    // Nothing below may slide under a pointer that is about to click.
    this.footer.style.minHeight = `${this.footer.offsetHeight}px`;
    this.element.classList.add("settled");
    const open = this.inInbox && h("a", { href: runLink(this.run.id) }, "Open the run");
    fill(this.footer, notice(tone, text, " ", open));
  }
}

const PAST = { approve: "approved", reject: "rejected" };

/** The `fields` for an approval's value, how to `read` it, and a button to `reveal` them. */
function valueField({ effect, value: data, source }, draft) {
  if (effect === "std::guard") {
    const isCost = data.dimension === "cost";
    const more = remembered(
      `${draft} value`,
      h("input", { type: "number", step: "any", min: 0, required: true }),
    );
    return {
      fields: labelled(isCost ? "More dollars" : "More seconds", more),
      read: () => (isCost ? { maxCost: +more.value } : { maxTime: more.value * 1000 }),
    };
  }
  // With no source to tell by, it is offered.
  const isWanted =
    source && (!source.lines || USES_VALUE.test(source.lines[source.line - source.first]));
  const text = remembered(`${draft} value`, h("input"));
  const kinds = ["Text", "JSON"].map((name) => h("option", name));
  const kind = remembered(`${draft} kind`, h("select", { "aria-label": "Read it as" }, kinds));
  const fields = h(".pair", { hidden: !isWanted && !text.value }, labelled("Value", text), kind);
  const onclick = ({ currentTarget }) => {
    currentTarget.remove();
    fields.hidden = false;
    text.focus();
  };
  return {
    fields,
    reveal: fields.hidden && h("button.link", { type: "button", onclick }, "Add a value"),
    read: () => (text.value ? (kind.value === "JSON" ? parse(text.value) : text.value) : undefined),
  };
}

function conversationBefore({ threads }, asked) {
  const isWaiting = (thread) => thread.messages.at(-1).calls.some((call) => !call.result);
  const thread =
    threads.find(({ id }) => id === asked.thread) ?? threads.findLast(isWaiting) ?? threads[0];
  if (!thread) return null;
  const messages = syncLatest(h(".messages"), messageItems(thread.messages), 4, "messages");
  return h(".context", h("h4", "What led to it"), messages);
}

export function inboxPage(page, { signal }) {
  const [list, end] = [h(".stack"), h(".stack")];
  const followed = new Set();
  let limit = RUNS_AT_ONCE;
  fill(page, heading("Inbox", "Runs that wait for a person's decision."), list, end);

  /** Resolves once its cards are there, so that they keep the list's order. */
  function add(id) {
    const { promise, resolve } = Promise.withResolvers();
    const own = new AbortController();
    const approvals = new Approvals(list, { inInbox: true, refresh: () => lookAgain() });
    const show = (run) => {
      approvals.show(run);
      resolve();
      if (["running", "paused"].includes(run.status)) return;
      own.abort();
      followed.delete(id); // it may be recovered, and ask again
    };
    const onRefusal = (error) => {
      if (error.status === 404) approvals.lose();
      else list.append(notice("bad", `The run ${id} cannot be shown. ${error.message}`));
      own.abort();
      resolve();
    };
    const lookAgain = follow(AbortSignal.any([signal, own.signal]), id, show, onRefusal);
    followed.add(id);
    return promise;
  }

  const refresh = poll(signal, async () => {
    const waiting = [];
    let next = "";
    do {
      const found = await get("runs", { status: "paused", after: next });
      waiting.push(...found.runs);
      next = found.next;
    } while (next && waiting.length <= limit);
    const unseen = waiting.filter(({ id }) => !followed.has(id));
    const room = Math.max(0, limit - (waiting.length - unseen.length));
    for (const { id } of unseen.slice(0, room)) await add(id);
    const onclick = () => {
      limit += RUNS_AT_ONCE;
      refresh();
    };
    const more = () => h("button.more", { onclick }, "Show more approvals");
    const clear = () =>
      empty(
        "check",
        "Nothing is waiting",
        "When a run needs a decision, it appears here. ",
        h("a", { href: link("runs") }, "See all runs"),
      );
    sync(end, [
      !waiting.length && ["clear", 0, clear],
      (unseen.length > room || next) && ["more", 0, more],
    ]);
  });
}
