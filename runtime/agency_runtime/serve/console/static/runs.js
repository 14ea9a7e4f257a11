// The list of runs. Its filters and its page are in the address.

import { get, poll } from "./api.js";
import {
  dollars,
  empty,
  fill,
  h,
  heading,
  link,
  notice,
  runLink,
  status,
  sync,
  tags,
  when,
} from "./ui.js";

const STATUSES = ["running", "paused", "finished", "failed", "cancelled", "parked"];
const COLUMNS = ["Run", "Status", "Conversation and tags", "Cost", "Updated"];

export function runsPage(page, { signal, query, program }) {
  const { after, ...filters } = Object.fromEntries(query);
  const withFilters = (changed) =>
    link(
      "runs",
      Object.entries({ ...filters, ...changed }).filter(([, value]) => value),
    );
  const [rows, below] = [h("tbody"), h("")];
  const header = h(
    "thead",
    h(
      "tr",
      COLUMNS.map((name) => h("th", name)),
    ),
  );
  const table = h("table.runs", { hidden: true }, header, rows);
  const tab = (name, value) =>
    h(
      "a",
      {
        href: withFilters({ status: value }),
        ariaCurrent: String((filters.status ?? "") === value),
      },
      name,
    );
  const field = (name, label, placeholder, more) =>
    h("input", {
      name,
      id: `filter-${name}`,
      value: filters[name] ?? "",
      type: "search",
      placeholder,
      "aria-label": label,
      ...more,
    });
  const onsubmit = (event) => {
    event.preventDefault();
    location.hash = withFilters(Object.fromEntries(new FormData(event.target)));
  };
  const nodes = [...new Set(program.exports.map(({ node }) => node))];
  fill(
    page,
    heading("Runs", "The most recently changed come first."),
    h(
      ".filters",
      h(
        "nav.segments",
        { "aria-label": "Status" },
        tab("All", ""),
        STATUSES.map((each) => tab(each, each)),
      ),
      h(
        "form",
        { onsubmit, role: "search" },
        field("node", "Node", "Node", { list: "nodes" }),
        field("tag", "Tag", "tag=value"),
        field("conversation", "Conversation", "Conversation"),
        h(
          "datalist",
          { id: "nodes" },
          nodes.map((value) => h("option", { value })),
        ),
        h("button", "Filter"),
      ),
    ),
    table,
    below,
  );

  const nothing = () =>
    query.size
      ? empty("search", "No runs match", h("a", { href: link("runs") }, "Clear the filters"))
      : empty(
          "runs",
          "No runs yet",
          "Each run that uses this store appears here. ",
          program.exports.length > 0 &&
            h("a", { href: link("playground") }, "Start one in the playground"),
        );
  const pager = (next) =>
    h(
      "nav.pager",
      { "aria-label": "Pages of runs" },
      after && h("a.button", { href: withFilters({}) }, "Latest"),
      next && h("a.button", { href: withFilters({ after: next }) }, "Older"),
    );
  const look = async () => {
    const { runs, next } = await get("runs", query);
    table.hidden = !runs.length;
    sync(
      rows,
      runs.map((run) => [run.id, run, row]),
    );
    sync(below, [!runs.length && !next && ["nothing", 0, nothing], ["pager", next, pager]]);
  };
  poll(signal, look, (error) =>
    sync(below, [["problem", error.message, (text) => notice("bad", text)]]),
  );
}

function row(run) {
  const conversation = run.conversationId;
  const effects = [...new Set(run.waiting.map(({ effect }) => effect))].filter(
    (each) => each !== "unknown",
  );
  return h(
    "tr",
    h(
      "td",
      h(
        "a.run",
        { href: runLink(run.id), "data-item": "" },
        h("b", run.node),
        " ",
        h("code", run.id),
      ),
    ),
    h("td", status(run.status), " ", h("small", effects.join(", "))),
    h(
      "td",
      h(
        ".chips",
        conversation &&
          h(
            "a.chip",
            { href: link("runs", { conversation }) },
            h("span", "conversation"),
            " ",
            conversation,
          ),
        tags(run),
      ),
    ),
    h("td", run.cost ? dollars(run.cost) : "–"),
    h("td", when(run.updatedAt)),
  );
}
