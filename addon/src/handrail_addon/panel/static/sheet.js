// The one way in which the panel changes anything but a request: a preview, then one confirmation.

import { apply, plan } from "./api.js";
import { button, buttons, diff, fill, list, make, notice, risks, setUsable } from "./dom.js";

const CLEARANCE = 12;
const NOT_UNDOABLE = "This cannot be undone.";

let pointerY = -Infinity;
for (const type of ["pointerdown", "pointermove"]) {
  addEventListener(type, (event) => (pointerY = event.clientY), true);
}

/** A second tap must not land on the sheet's buttons. */
function keepClearOfPointer(sheet, bar) {
  const { top, bottom } = bar.getBoundingClientRect();
  sheet.classList.toggle("lifted", pointerY > top - CLEARANCE && pointerY < bottom + CLEARANCE);
}

function previewOf(preview, { about, cautions = [], isSwitch, hidesDiff }) {
  const losses = preview.losses.map((loss) => loss.message);
  const notes = preview.notes.filter((note) => note !== NOT_UNDOABLE);
  const isFinal = !preview.undoable && !isSwitch;
  return [
    make("p", about ?? `${preview.title}.`),
    risks([...cautions, ...losses, ...preview.warnings, ...(isFinal ? [NOT_UNDOABLE] : [])]),
    list(notes.map((note) => note.replaceAll("`", ""))),
    !hidesDiff && diff(preview.diff),
  ];
}

function doneWords(outcome) {
  if (outcome.status === "unchanged") return "Nothing had to change.";
  if (!outcome.checked) return "Written, but Home Assistant has not checked it.";
  if (outcome.restart_needed) return "Written. It takes effect when Home Assistant restarts.";
  return `Done: ${outcome.title}.`;
}

/**
 * Previews a change, and makes it if the user confirms.
 *
 * `edits` is a list, or a function that resolves to one. `about` and `cautions` add to the
 * preview, and `result` fills an element under the outcome. `after` runs once the change has ended
 * and the sheet is closed. A change that `isSwitch` has its opposite in the panel. One that
 * `hidesDiff` writes only Handrail's own bookkeeping.
 */
export async function confirmChange(change) {
  if (document.querySelector("dialog[open]")) return;
  const heading = make("h2", change.heading);
  const body = make("div.sheet-body", make("p.quiet", "Working out what this would do…"));
  const close = button("Cancel", () => sheet.close());
  const confirm = button(change.label, run, "main");
  const bar = buttons(close, confirm);
  const sheet = make("dialog", heading, body, bar);
  const closed = new Promise((resolve) => (sheet.onclose = resolve));
  let edits;
  let preview;
  let running;

  async function prepare() {
    try {
      edits = Array.isArray(change.edits) ? change.edits : await change.edits();
      preview = await plan(edits);
    } catch (error) {
      fill(body, notice("bad", error.message));
      return;
    }
    const isNeeded = preview.status !== "unchanged";
    fill(body, isNeeded ? previewOf(preview, change) : make("p", "It is like that already."));
    setUsable(confirm, isNeeded);
  }

  async function runAndTell() {
    const onSilence = () => fill(body, notice("warn", "No reply yet. Asking how it ended…"));
    let outcome;
    try {
      outcome = await apply(edits, preview.plan, onSilence);
    } catch (error) {
      fill(body, notice("bad", error.message));
      return;
    }
    const more = make("div");
    const news = outcome.warnings.filter((warning) => !preview.warnings.includes(warning));
    fill(body, notice("good", doneWords(outcome)), news.map((text) => notice("warn", text)), more);
    change.result?.(more);
  }

  function run() {
    setUsable(confirm, false);
    close.textContent = "Close";
    fill(body, make("p.quiet", "Working…"));
    running = runAndTell();
  }

  heading.id = "sheet-heading";
  sheet.setAttribute("aria-labelledby", heading.id);
  body.tabIndex = 0;
  body.autofocus = true;
  body.setAttribute("aria-live", "polite");
  setUsable(confirm, false);
  document.body.append(sheet);
  sheet.showModal();
  keepClearOfPointer(sheet, bar);
  prepare();
  await closed;
  sheet.remove();
  running?.then(change.after);
}
