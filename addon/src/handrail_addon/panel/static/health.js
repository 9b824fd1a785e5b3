// What `doctor` finds, by root cause, and how Handrail's own parts stand.

import { query, SLOW_SECONDS, status } from "./api.js";
import { button, buttons, chip, copyable, fill, form, input, list, load, make, notice, titled } from "./dom.js";
import { hass } from "./frontend.js";
import { confirmChange } from "./sheet.js";
import { clock } from "./times.js";

const SEVERITIES = { error: ["bad", "Error"], warning: ["warn", "Warning"], info: ["plain", "For your information"] };

const placeOf = ({ file, line }) => file && (line ? `${file}, line ${line}` : file);
const folded = (title, ...children) => make("details", make("summary", title), children);

function named(id) {
  const name = hass().states[id]?.attributes.friendly_name;
  return name ? `${name} (${id})` : id;
}

function ignoreForm(finding, after) {
  const reason = input({ required: true });
  const ignore = () => confirmChange({
    heading: "Ignore this finding",
    label: "Ignore",
    about: "It is no longer reported, unless it gets worse.",
    hidesDiff: true,
    edits: [{ op: "doctor.ignore", params: { target: finding.ignore_id, reason: reason.value } }],
    after,
  });
  return form(make("label", "To ignore it, say why it is all right", reason), "Ignore", ignore);
}

function findingCard(finding, after) {
  // The id of a repair or a log line says less than its message.
  const isNamed = !["repair", "log"].includes(finding.group);
  const message = finding.message.replace(/^[a-z](?=[a-z]* )/, (letter) => letter.toUpperCase());
  return make(
    "article.card",
    chip(...SEVERITIES[finding.severity]),
    make("h3", isNamed ? named(finding.id) : message),
    isNamed && make("p", message),
    placeOf(finding) && make("p.quiet", placeOf(finding)),
    finding.reason && notice("warn", `It has changed since you ignored it (${finding.reason}).`),
    titled("It breaks", finding.breaks.map((symptom) => `${named(symptom.id)}: ${symptom.message}`)),
    folded(
      "What to do",
      make("p", "Give your assistant this to look into:"),
      copyable(finding.next, "the next step"),
      titled("Home Assistant logged", finding.log.map((line) => line.text)),
      finding.group !== "core" && ignoreForm(finding, after),
    ),
  );
}

function ignoredRow(finding, after) {
  const restore = () => confirmChange({
    heading: "Report it again",
    label: "Stop ignoring",
    hidesDiff: true,
    edits: [{ op: "doctor.unignore", params: { target: finding.ignore_id } }],
    after,
  });
  return make(
    "div",
    make("strong", named(finding.id)),
    make("p", finding.message),
    make("p.quiet", `Ignored because: ${finding.reason}`),
    buttons(button("Stop ignoring", restore)),
  );
}

function headline({ items, skipped }) {
  if (items.length > 0) return items.length === 1 ? "1 finding" : `${items.length} findings`;
  return skipped.length > 0 ? "Not everything could be checked" : "No fault was found";
}

function examination(found, refresh) {
  const unread = found.skipped.map((row) => `${row.source}: ${row.reason}`);
  return [
    make(
      "div.card",
      make("div.row", make("div", make("h3", headline(found)), make("p.quiet", `As of ${clock(Date.now())}`)), button("Check again", refresh)),
      unread.length > 0 && notice("warn", titled("Could not be read", unread)),
      folded("What was looked at", list(found.checked), titled("Not looked at", found.unchecked)),
    ),
    found.items.map((finding) => findingCard(finding, refresh)),
    found.ignored.length > 0 && [
      make("h2", "Ignored"),
      make("div.card.rows", found.ignored.map((finding) => ignoredRow(finding, refresh))),
    ],
  ];
}

async function tunnelWords(name) {
  const { state, last_error: error } = await query("tunnel.status", { name });
  return error && state !== "connected" ? `${name} is ${state}: ${error.message}` : `${name} is ${state}`;
}

async function gatewayState() {
  try {
    return { state: "On", problems: (await query("gateway.pending")).problems };
  } catch (error) {
    if (error.code !== "gateway_off") throw error;
    const isJustOff = error.message.startsWith("The gateway is off");
    return { state: isJustOff ? "Off, until you connect an assistant under Agents" : error.message, problems: [] };
  }
}

async function ownParts() {
  const [addon, gateway] = await Promise.all([status(), gatewayState()]);
  const tunnels = addon.supervised ? await query("tunnel.names") : [];
  const parts = {
    Version: addon.version,
    Gateway: gateway.state,
    Tunnel: (await Promise.all(tunnels.map(tunnelWords))).join("; ") || "None is set up",
    "As of": clock(Date.now()),
  };
  return make(
    "div.card",
    make("dl", Object.entries(parts).map(([name, value]) => [make("dt", name), make("dd", value)])),
    gateway.problems.map((problem) => notice("bad", problem)),
  );
}

export function healthView() {
  const findings = make("div");
  const own = make("div");
  const examine = async () => examination(await query("diagnosis.doctor", {}, SLOW_SECONDS), refresh);
  function refresh() {
    load(fill(findings), examine, "Looking through your home…");
    load(own, ownParts);
  }
  refresh();
  return make("section", make("h2", "Your home"), findings, make("h2", "Handrail"), own);
}
