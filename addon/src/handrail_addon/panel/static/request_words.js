// A request as its card and an agent's record both show it.

import { diff, risks, titled } from "./dom.js";

const STATUSES = {
  pending: ["info", "Waiting"],
  approved: ["info", "Running"],
  running: ["info", "Running"],
  done: ["good", "Done"],
  denied: ["plain", "Denied"],
  withdrawn: ["plain", "Withdrawn"],
  lapsed: ["plain", "Lapsed"],
  refused: ["warn", "Not run"],
  invalid: ["warn", "Not possible"],
  failed: ["bad", "Failed"],
  unknown: ["bad", "Outcome unknown"],
  forgotten: ["warn", "No longer on record"],
};

/** A tone and a word. What ran but is not simply done goes by its outcome. */
export function statusOf({ status, outcome }) {
  return status === "done" && outcome ? ["warn", outcome] : STATUSES[status];
}

export function outcomeOf({ status, approver, outcome, agent }) {
  if (status === "withdrawn") return `${agent} no longer asks for this. Nothing was done.`;
  if (status === "lapsed") return "Nobody answered in time. Nothing was done.";
  if (status === "denied") return `${approver === "the policy" || !approver ? outcome : `By ${approver}`}.`;
  const parts = [status !== "done" && outcome && `${outcome}.`, approver && `Allowed by ${approver}.`];
  if (status === "unknown") parts.unshift("Look whether it happened.");
  return parts.filter(Boolean).join(" ");
}

export function requestDetails(request) {
  return [
    risks(request.risks, request.ended ? "Its risks" : undefined),
    titled("It can also", request.effects),
    diff(request.diff),
    titled("Tried on the past", request.backtest),
    titled("Notes", request.remarks),
  ];
}
