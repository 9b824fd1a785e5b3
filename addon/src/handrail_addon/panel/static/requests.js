// The requests that wait for a person.
//
// While the list is in view, cards are only added, at its end and folded, and ended ones stay. So
// no Allow moves or appears under a finger. The list is tidied when its tab is pressed.

import { queryGateway } from "./api.js";
import { fill, make, notice } from "./dom.js";
import { RequestCard } from "./request_card.js";

const cards = new Map();
const empty = make("div.card.empty", make("p.quiet", "Loading…"));
const view = make("section", make("h2", "Requests"), empty);
const unknown = notice("warn", "The request that you opened is no longer on record, and cannot be decided.");
// Only what waits when the page opens is shown whole at once.
let arrivesFolded = false;
document.querySelector("main").addEventListener("pointerdown", () => (arrivesFolded = true));

function add(request) {
  const card = new RequestCard(request);
  cards.set(request.id, card);
  view.append(card.element);
  empty.hidden = true;
  return card;
}

export function requestsView() {
  unknown.remove();
  for (const [id, card] of cards) {
    card.unfold().classList.remove("wanted");
    if (card.hasEnded) {
      card.element.remove();
      cards.delete(id);
    }
  }
  empty.hidden = cards.size > 0;
  return view;
}

/** Takes in a poll's answer, which is null while the gateway is off. */
export async function showPending(pending) {
  const waiting = new Set();
  for (const item of pending?.items ?? []) {
    const request = { ...item, status: "pending" };
    waiting.add(request.id);
    if (cards.has(request.id)) cards.get(request.id).update(request);
    else if (arrivesFolded) add(request);
    else add(request).unfold();
  }
  arrivesFolded = true;
  const [title, hint] = pending
    ? ["Nothing waits for you", "When an assistant wants to change something, it asks here."]
    : ["No assistant is connected", "Connect one under Agents."];
  if (empty.firstChild.textContent !== title) fill(empty, make("h3", title), make("p.quiet", hint));
  const gone = [...cards].filter(([id, card]) => !waiting.has(id) && !card.hasEnded);
  await Promise.all(gone.map(([, card]) => card.askOutcome()));
}

/** Who comes from a notification must find no Allow but that of its request. */
export function foldRequests() {
  arrivesFolded = true;
  for (const card of cards.values()) card.fold();
}

/** Brings the request that a notification was about into view, even if it has ended. */
export async function openRequest(id) {
  const request = await queryGateway("gateway.show", { id }).catch((error) => {
    if (error.code !== "not_found") throw error;
  });
  if (!request) {
    view.append(unknown);
    unknown.scrollIntoView();
    return;
  }
  const element = (cards.get(request.id) ?? add(request)).unfold();
  element.classList.add("wanted");
  element.scrollIntoView();
  element.focus({ preventScroll: true });
}
