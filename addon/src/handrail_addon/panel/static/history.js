// Every change and action on record, with undo.

import { query, queryGateway } from "./api.js";
import { button, buttons, diff, expandable, facts, fill, input, list, load, make, notice, paged, select } from "./dom.js";
import { statusOf } from "./request_words.js";
import { confirmChange } from "./sheet.js";
import { when } from "./times.js";

const KINDS = { all: "All", change: "Changes", action: "Actions" };
const STATUSES = {
  done: "Done",
  undone: "Undone",
  running: "Running",
  restored: "Being taken back",
  rolled_back: "Failed, and taken back",
  failed: "Failed",
  unknown: "Outcome unknown",
};
const ENDINGS = {
  unchecked: "Written, but not checked",
  runs_on: "Started, but not followed to its end",
  after_restart: "Written, to take effect at a restart",
  in_part: "Done in part, the rest at a restart",
};

const DECISION = /^(Approve|Deny) ([0-9a-f]+) of /;
const DECIDED = { Approve: "Allowed", Deny: "Denied" };

const factsOf = (change) => facts(when(change.time), change.actor, change.standing);

/** An agent's change, and a decision on one, go by the sentence with which it was asked for. */
function inWords(change, requests) {
  const isDone = change.status === "done";
  const standing = ENDINGS[change.ending] ?? STATUSES[change.status];
  const own = requests.get(change.id);
  if (own?.agent === change.actor) {
    return { summary: own.summary, standing: isDone && own.status === "done" ? statusOf(own)[1] : standing };
  }
  const [, verb, id] = change.title.match(DECISION) ?? [];
  const decided = requests.get(id);
  if (!decided) return { summary: `${change.title}.`, standing };
  // "Done" would read as if what was denied had happened.
  return { summary: `${DECIDED[verb]} a request of ${decided.agent}: ${decided.summary}`, standing: !isDone && standing };
}

async function readChanges() {
  const changes = await query("changes.ls");
  const requests = await queryGateway("gateway.audit", { since: changes.at(-1)?.time ?? "" });
  const byId = new Map(requests?.map((request) => [request.id, request]));
  return changes.map((change) => ({ ...change, ...inWords(change, byId) }));
}

function changeRow(row, after) {
  const undo = () => confirmChange({
    heading: "Undo this change",
    label: "Confirm undo",
    about: `This takes back: ${row.summary}`,
    edits: [{ op: "changes.undo", params: { change: row.id } }],
    after,
  });
  const head = [row.summary, make("span.quiet", factsOf(row)), row.note && notice("warn", row.note)];
  return expandable(head, async () => {
    const change = await query("changes.show", { change: row.id });
    return [
      change.error && !row.note && notice("bad", change.error.message),
      diff(change.diff) ?? list(change.steps.map((step) => step.action ?? step.target ?? step.file)),
      change.undoable ? buttons(button("Undo", undo)) : make("p.quiet", "This cannot be undone."),
    ];
  });
}

function fits(change, kind, words) {
  if (kind !== "all" && (kind === "action") !== (change.kind === "action")) return false;
  const text = `${change.summary} ${change.title} ${change.id} ${factsOf(change)}`.toLowerCase();
  return words.every((word) => text.includes(word));
}

export function historyView() {
  const search = input({ type: "search" });
  const kind = select(KINDS, "all");
  const results = make("div");
  let changes = null;

  function found() {
    const words = search.value.toLowerCase().split(/\s+/);
    const fitting = changes.filter((change) => fits(change, kind.value, words));
    const share = fitting.length < changes.length ? `${fitting.length} of ` : "";
    const count = make("p.aside", `${share}${changes.length} on record`);
    count.role = "status";
    if (fitting.length === 0) return count;
    const end = make("p.aside", "The oldest are dropped as new ones come.");
    return [count, paged(fitting, (change) => changeRow(change, refresh)), end];
  }

  function refresh() {
    load(results, async () => {
      changes = await readChanges();
      return found();
    });
  }

  search.oninput = kind.onchange = () => changes && fill(results, found());
  refresh();
  const filters = make("div.filters", make("label", "Search", search), make("label", "Show", kind));
  return make("section", make("h2", "History"), filters, results);
}
