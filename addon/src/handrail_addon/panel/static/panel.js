// The page: its tabs, the poll, and the line that says how old its knowledge is.

import { agentsView } from "./agents.js";
import { access, pause, queryGateway, status } from "./api.js";
import { fill, make } from "./dom.js";
import { followPath, followTheme, hass } from "./frontend.js";
import { healthView } from "./health.js";
import { historyView } from "./history.js";
import { policyView } from "./policy.js";
import { foldRequests, openRequest, requestsView, showPending } from "./requests.js";
import { exactly } from "./times.js";

const POLL_SECONDS = 2;
const VIEWS = {
  requests: requestsView,
  agents: agentsView,
  policy: policyView,
  health: healthView,
  history: historyView,
};

const byId = (id) => document.getElementById(id);
const main = document.querySelector("main");
const tabs = document.querySelectorAll("nav button");
let answered = null;
let isShut = false;
let hasChosen = false;
// The request that a notification leads to, until it is shown.
let wanted = null;
let wake = () => {};

function show(name) {
  for (const tab of tabs) {
    if (tab.dataset.view === name) tab.setAttribute("aria-current", "page");
    else tab.removeAttribute("aria-current");
  }
  fill(main, VIEWS[name]()).scrollTop = 0;
}

/** Takes everything off the page. */
function shut(title, reason) {
  isShut = true;
  const card = make("div.card.empty", make("h2", title), make("p", reason));
  card.role = "alert";
  fill(document.body, make("main", make("section", make("h1", "Handrail"), card)));
}

function tell(state, isBad) {
  if (isShut) return;
  if (byId("link-state").textContent !== state) byId("link-state").textContent = state;
  byId("link-age").textContent = answered ? `Requests as of ${exactly(answered)}.` : "";
  byId("link").classList.toggle("bad", isBad);
}

async function greetNewcomer(pending) {
  if (pending?.items.length > 0) return;
  const agents = await queryGateway("gateway.agents");
  if (!agents?.length && !hasChosen) show("agents");
}

async function poll() {
  const [addon, pending] = await Promise.all([status(), queryGateway("gateway.pending")]);
  if (isShut) return location.reload();
  if (!answered) await greetNewcomer(pending);
  const count = pending?.items.length ?? 0;
  Object.assign(byId("waiting"), { textContent: ` ${count}`, hidden: count === 0 });
  await showPending(pending);
  answered = Date.now();
  if (!addon.core) tell("Home Assistant is not running normally.", true);
  else if (pending?.problems.length > 0) tell("Notifications fail: see Health.", true);
  else tell("Connected.", false);
  for (const part of document.querySelectorAll("[data-failed=Silence]")) part.retry();
  if (wanted) {
    const id = wanted;
    await openRequest(id);
    if (wanted === id) wanted = null;
  }
}

async function keepPolling() {
  for (;;) {
    const woken = new Promise((resolve) => (wake = resolve));
    if (!document.hidden) await poll().catch((error) => tell(error.message, true));
    await Promise.race([pause(POLL_SECONDS), woken]);
  }
}

function followLink(path) {
  wanted = path.match(/^\/request\/([0-9a-f]+)$/)?.[1];
  if (!wanted || isShut) return;
  hasChosen = true;
  document.querySelector("dialog")?.close();
  show("requests");
  foldRequests();
  wake();
}

async function start() {
  followTheme();
  access.addEventListener("denied", ({ detail }) => {
    if (isShut) return;
    if (detail.code === "not_admin") shut("For administrators only", "Your user is not an administrator of this home.");
    else shut("Handrail cannot let you in", `${detail.message}.`);
  });
  const fonts = Promise.allSettled(["400", "500"].map((weight) => document.fonts.load(`${weight} 14px Roboto`)));
  await Promise.race([fonts, pause(1)]);
  for (const tab of tabs) {
    tab.onclick = () => {
      hasChosen = true;
      wanted = null;
      show(tab.dataset.view);
    };
  }
  show("requests");
  followPath(followLink);
  document.addEventListener("visibilitychange", () => wake());
  keepPolling();
}

if (hass()) start();
else shut("Open this page from Home Assistant", "Choose Handrail in its sidebar, as an administrator.");
