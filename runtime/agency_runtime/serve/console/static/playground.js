// Starting runs by hand, from a form made of a node's parameters or from a chat.

import { follow, get, parse, poll, post } from "./api.js";
import { Approvals } from "./approvals.js";
import { errorView } from "./run.js";
import {
  asText,
  dollars,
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
  status,
  sync,
  syncLatest,
  valueView,
} from "./ui.js";

const DEEPEST_FORM = 3;

export function playgroundPage(page, { signal, query, program }) {
  const exports = program.exports.toSorted((a, b) => b.kind.localeCompare(a.kind));
  const chosen = exports.find(({ name }) => name === query.get("node")) ?? exports[0];
  if (!chosen) {
    const advice = [
      "Start the console with ",
      h("code", "--program out/"),
      " to run its nodes here.",
    ];
    return fill(page, heading("Playground"), empty("playground", "There is no program", advice));
  }
  const node = chosen.name;
  const parameter = chatParameter(chosen.schema);
  const isChat = parameter && query.has("chat");
  const options = exports.map(({ name }) => h("option", { selected: name === node }, name));
  const onchange = ({ target }) => (location.hash = link("playground", { node: target.value }));
  const chat = isChat ? query.get("chat") : newConversation();
  const modes = h(
    "nav.segments",
    { "aria-label": "Mode" },
    h("a", { href: link("playground", { node }), ariaCurrent: String(!isChat) }, "Form"),
    h("a", { href: link("playground", { node, chat }), ariaCurrent: String(!!isChat) }, "Chat"),
  );
  const fresh = h(
    "a.button",
    { href: link("playground", { node, chat: newConversation() }) },
    "New chat",
  );
  fill(
    page,
    heading(
      "Playground",
      "These runs are real: they call models, spend money and act.",
      h("select", { onchange, id: "node", "aria-label": "Node" }, options),
      parameter && modes,
      isChat && fresh,
    ),
    isChat ? chatView(signal, node, parameter, chat) : formView(signal, chosen, query.get("run")),
  );
}

function newConversation() {
  const [number] = crypto.getRandomValues(new BigUint64Array(1));
  return `chat-${number.toString(36)}`;
}

/** The one parameter that a message can fill, if no other needs a value. */
function chatParameter({ properties = {}, required = [] }) {
  const name = required[0] ?? Object.keys(properties)[0];
  const { type, format, enum: choices } = properties[name] ?? {};
  const isFree =
    (type ?? (properties[name]?.$ref || properties[name]?.anyOf ? "" : "string")) === "string";
  return required.length <= 1 && isFree && !format && !choices ? name : undefined;
}

/** A form whose button waits for `submit`, and which shows why that failed. */
function submitting(selector, submit, ...children) {
  const problem = h(".remark");
  const form = h(selector, problem, children);
  let isBusy = false;
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (isBusy) return;
    isBusy = true;
    try {
      await submit();
      fill(problem);
    } catch (error) {
      fill(problem, notice("bad", error.message));
    }
    isBusy = false;
  };
  return form;
}

function formView(signal, { name: node, description, schema }, runId) {
  const fields = objectFields(schema, schema, [node]);
  const run = async () => {
    const { id } = await post("runs", { node, args: fields.read() });
    location.hash = link("playground", { node, run: id });
  };
  const about = description.split(/^\s*@param\b/m)[0].trim();
  const form = submitting(
    "form.panel.form",
    run,
    h("h2", node),
    about && h("p.text", about),
    fields.element,
    h("button.primary", { id: "run" }, icon("playground"), "Run"),
  );
  form.onkeydown = ({ key, ctrlKey, metaKey }) =>
    key === "Enter" && (ctrlKey || metaKey) && form.requestSubmit();
  const output = runId
    ? h(".panel", turnView(signal, runId))
    : empty(
        "playground",
        "Nothing has run yet",
        "The run's replies, approvals and result appear here.",
      );
  return h(".halves", form, output);
}

function objectFields({ properties = {}, required = [] }, root, path) {
  const fields = Object.entries(properties).map(([name, schema]) => [
    name,
    fieldFor(schema, root, [...path, name], required.includes(name)),
  ]);
  return {
    element: fields.map(([, field]) => field.element),
    read: () => Object.fromEntries(fields.map(([name, field]) => [name, field.read()])),
  };
}

/** An `element`, and how to `read` it. A blank one gives `undefined`, which leaves the default. */
function fieldFor(given, root, path, isRequired) {
  const forms = given.anyOf?.filter(({ type }) => type !== "null");
  let schema = forms?.length === 1 ? { ...given, ...forms[0] } : given;
  schema = { ...root.$defs?.[schema.$ref?.split("/").at(-1)], ...schema };
  const name = path.at(-1);
  const isNullable = forms?.length < given.anyOf?.length;
  const isNeeded = isRequired && !isNullable;
  if (schema.properties && isNeeded && path.length <= DEEPEST_FORM) {
    const { element, read } = objectFields(schema, root, path);
    return { element: h("fieldset.group", h("legend", name), element), read };
  }
  const choices = schema.type === "boolean" ? [true, false] : schema.enum;
  const placeholder = schema.default == null ? "" : asText(schema.default);
  let [field, read] = [h("textarea.json", { rows: 3, placeholder, spellcheck: false }), parse];
  let kind = schema.type ? `${schema.type}, as JSON` : "text or JSON";
  if (choices) {
    const options = choices.map((choice) =>
      h("option", { value: JSON.stringify(choice) }, asText(choice)),
    );
    [field, kind] = [
      h(
        "select",
        h("option", { value: "" }, placeholder ? `Default (${placeholder})` : ""),
        options,
      ),
      "",
    ];
  } else if (schema.type === "string") {
    field = schema.format
      ? h("input", { type: schema.format === "date" ? "date" : "text", placeholder })
      : h("textarea", { rows: 1, placeholder });
    [read, kind] = [String, schema.format ?? "text"];
  } else if (["number", "integer"].includes(schema.type)) {
    field = h("input", { type: "number", step: schema.type === "number" ? "any" : 1, placeholder });
    [read, kind] = [(text) => (/^-?[1-9]\d*$/.test(text) ? parse(text) : +text), schema.type];
  } else if (!schema.type) {
    read = (text) =>
      /^\s*([[{"]|(-?[1-9][\d.]*|0|true|false|null)\s*$)/.test(text) ? parse(text) : text;
  }
  field.required = isNeeded && read !== String;
  remembered(JSON.stringify(path), field);
  const about = h("small", [kind, !isNeeded && "optional"].filter(Boolean).join(" · "));
  return {
    element: labelled(
      [name, " ", about],
      field,
      schema.description && h("small", schema.description),
    ),
    read() {
      try {
        if (field.value || (isNeeded && read === String)) return read(field.value);
        return isRequired ? null : undefined;
      } catch (error) {
        field.focus();
        throw new Error(`${name}: ${error.message}`);
      }
    },
  };
}

/** What one run says, asks and gives. In a chat it begins with the message that started it. */
function turnView(signal, id, { inChat = false } = {}) {
  const [asked, replies, waiting, ending] = [h(""), h(".messages"), h(".stack"), h(".stack")];
  const approvals = new Approvals(waiting, { refresh: () => refresh() });
  const over = new AbortController();
  const show = (run) => {
    const isAtEnd = innerHeight + scrollY >= document.body.scrollHeight - 120;
    const own = run.threads
      .flatMap(({ hidden, messages }) => (hidden ? [] : messages))
      .filter((message) => message.role === "assistant" && !message.isEarlier);
    const isRepeat = inChat && run.result?.value === own.at(-1)?.text;
    sync(asked, [
      inChat && ["asked", run.arguments[0]?.[1] ?? "", (text) => h(".bubble.text", asText(text))],
    ]);
    syncLatest(replies, messageItems(own), 50, "replies");
    approvals.show(run);
    sync(ending, [
      run.problem && ["problem", run.problem, (text) => notice("bad", text)],
      run.error && ["error", run.error, errorView],
      run.result &&
        !isRepeat && [
          "result",
          run.result,
          ({ value }) => h(".result", h("h4", "Result"), valueView(value)),
        ],
      [
        "status",
        [run.status, run.cost],
        () =>
          h(
            "p.outcome",
            status(run.status),
            h("small", dollars(run.cost)),
            h("a", { href: runLink(id) }, "Open the run"),
          ),
      ],
    ]);
    if (inChat && isAtEnd) scrollTo(0, document.body.scrollHeight);
    if (["finished", "cancelled"].includes(run.status)) over.abort();
  };
  const onRefusal = (error) =>
    sync(ending, [["gone", error.message, (text) => notice("warn", text)]]);
  const refresh = follow(AbortSignal.any([signal, over.signal]), id, show, onRefusal);
  return h(".turn.stack", asked, replies, waiting, ending);
}

function chatView(signal, node, parameter, conversation) {
  const turns = h(".stack", { role: "log" });
  const properties = {
    id: "message",
    rows: 1,
    required: true,
    placeholder: `Write to ${node}`,
    "aria-label": "Message",
  };
  const message = remembered(conversation, h("textarea", properties));
  const send = async () => {
    await post("runs", {
      node,
      args: { [parameter]: message.value },
      conversationId: conversation,
    });
    message.forget();
    refresh();
  };
  const form = submitting("form.composer", send, message, h("button.primary", "Send"));
  message.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    form.requestSubmit();
  };
  const refresh = poll(signal, async () => {
    const { runs, next } = await get("runs", { conversation });
    const older = () =>
      h("a.more.button", { href: link("runs", { conversation }) }, "See earlier turns");
    const start = () =>
      empty(
        "model",
        "Start a conversation",
        "Each message is a run, which sees the turns before it.",
      );
    sync(turns, [
      next && ["older", 0, older],
      !runs.length && ["start", 0, start],
      ...runs
        .toSorted((a, b) => a.createdAt - b.createdAt)
        .map(({ id }) => [`run ${id}`, 0, () => turnView(signal, id, { inChat: true })]),
    ]);
  });
  return h(".chat", turns, form);
}
