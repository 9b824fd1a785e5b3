// The add-on's API. Every call ends in time, and a change whose reply is lost is asked for by id.

import { accessToken, hass, renewSession } from "./frontend.js";
import { setZone } from "./times.js";

const READ_SECONDS = 8;
const APPLY_SECONDS = 15;
export const SLOW_SECONDS = 120;
const ASK_AGAIN_SECONDS = 1;
// In place of messages that speak of plan ids and commands.
const WORDS = {
  plan_changed: "Something has changed since this preview, so nothing was done. Look at it again.",
  not_started: "That did not reach Handrail, so nothing was done. Try again.",
};

/** The add-on's own refusal. */
export class Refusal extends Error {
  constructor({ code, message, hint }) {
    const isForAShell = /`handrail |`gateway |--\w/.test(hint);
    super(WORDS[code] ?? `${message.replace(/\.$/, "")}. ${isForAShell ? "" : (hint ?? "")}`.trim());
    this.code = code;
  }
}

/** No answer came, so nothing is known. */
export class Silence extends Error {}

/** Fires `denied` when the user turns out not to be an administrator. */
export const access = new EventTarget();

export const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, seconds * 1000));

function deny(error) {
  access.dispatchEvent(new CustomEvent("denied", { detail: error }));
  return new Refusal(error);
}

async function send(path, body, signal) {
  return fetch(`api/${path}`, {
    method: body ? "POST" : "GET",
    headers: { Authorization: `Bearer ${await accessToken()}` },
    body: body && JSON.stringify(body),
    signal,
  });
}

async function exchange(path, body, signal) {
  let response = await send(path, body, signal);
  // Only ingress answers 401, and then the add-on has seen nothing.
  if (response.status === 401) {
    await renewSession();
    response = await send(path, body, signal);
  }
  if (!response.headers.has("X-Handrail-Version")) throw new Silence("Handrail does not answer.");
  setZone(response.headers.get("X-Handrail-Zone"));
  const answer = await response.json();
  if (response.ok) return answer;
  throw answer.class === "AuthError" ? deny(answer.error) : new Refusal(answer.error);
}

async function call(path, body, seconds) {
  const signal = AbortSignal.timeout(seconds * 1000);
  // The frontend's own calls take no signal.
  const late = new Promise((_, reject) => signal.addEventListener("abort", reject));
  try {
    return await Promise.race([exchange(path, body, signal), late]);
  } catch (error) {
    if (error instanceof Refusal) throw error;
    if (error?.code === "unauthorized") throw deny({ code: "not_admin", message: error.message });
    throw new Silence(`${hass().connected ? "Handrail" : "Home Assistant"} does not answer.`);
  }
}

export const status = () => call("status", undefined, READ_SECONDS);
export const query = (name, params = {}, seconds = READ_SECONDS) => call("query", { name, params }, seconds);
export const plan = (edits) => call("plan", { edits }, SLOW_SECONDS);

/** A read of the gateway, or null while that is off. */
export async function queryGateway(name, params, seconds) {
  try {
    return await query(name, params, seconds);
  } catch (error) {
    if (error.code === "gateway_off") return null;
    throw error;
  }
}

/** Sends a change once. If no reply comes, calls `onSilence` and asks until the outcome is known. */
export async function apply(edits, planId, onSilence) {
  const bytes = crypto.getRandomValues(new Uint8Array(4));
  const id = Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
  let asking = call("apply", { id, edits, plan: planId }, APPLY_SECONDS);
  for (;;) {
    try {
      return await asking;
    } catch (error) {
      if (!(error instanceof Silence)) throw error;
    }
    onSilence();
    await pause(ASK_AGAIN_SECONDS);
    asking = call("outcome", { id }, APPLY_SECONDS);
  }
}
