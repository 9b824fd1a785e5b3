// Text in which no name can reorder the words around it.

const CONTROLS = /[\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]/g;
// Words in a right-to-left script, with the numbers among and after them. The same as in `gateway/wording.py`.
const RTL = String.raw`\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u{10800}-\u{10fff}\u{1e800}-\u{1efff}`;
const RTL_RUN = new RegExp(`([${RTL}](?:[ '\u200c\u200d-]*[${RTL}0-9])*)`, "u");

const spelledOut = (control) => `\\u${control.charCodeAt(0).toString(16).padStart(4, "0")}`;
const isolate = (run) => Object.assign(document.createElement("bdi"), { dir: "rtl", textContent: run });

/** The text with its direction controls spelled out; as one element, if it has right-to-left words. */
export function inOrder(text) {
  const parts = text.replace(CONTROLS, spelledOut).split(RTL_RUN);
  if (parts.length === 1) return parts[0];
  const whole = document.createElement("span");
  whole.append(...parts.map((part, at) => (at % 2 ? isolate(part) : part)));
  return whole;
}
