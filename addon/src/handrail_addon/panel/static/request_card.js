// One request. Only a tap on the card itself ever changes its size, so no card moves another.

import { apply, query } from "./api.js";
import { button, buttons, facts, fill, make, setUsable } from "./dom.js";
import { outcomeOf, requestDetails, statusOf } from "./request_words.js";
import { clock } from "./times.js";

export class RequestCard {
  #request;
  // What this page has to say of its own decision, until the add-on knows better.
  #sending = "";
  #unsent = "";
  #standing = make("div.standing");
  #deny = button("Deny", () => this.#decide(false), "danger");
  #allow = button("Allow", () => this.#decide(true), "main");
  #read = button("Read and decide", () => this.unfold().focus({ preventScroll: true }));
  #folded = buttons(this.#read);
  #whole = make("div.whole");
  #choices = buttons(this.#deny, this.#allow);

  /** It starts folded, with nothing in it that acts. */
  constructor(request) {
    const heading = make("h3", request.summary);
    heading.id = `request-${request.id}`;
    const origin = make("p.quiet", facts(`${request.agent} asks`, clock(request.time), request.id));
    this.element = make("article.card.request", heading, origin, this.#folded);
    this.element.dataset.id = request.id;
    this.element.tabIndex = -1;
    this.element.setAttribute("aria-labelledby", heading.id);
    for (const control of [this.#read, this.#deny, this.#allow]) {
      control.setAttribute("aria-describedby", heading.id);
    }
    this.#standing.role = "status";
    this.#standing.tabIndex = 0;
    this.update(request);
  }

  get hasEnded() {
    return Boolean(this.#request.ended);
  }

  unfold() {
    if (this.#folded.parentNode) {
      fill(this.#whole, requestDetails(this.#request));
      this.#folded.replaceWith(this.#whole, this.#standing, this.#choices);
    }
    return this.element;
  }

  fold() {
    this.#whole.remove();
    this.#standing.remove();
    this.#choices.replaceWith(this.#folded);
  }

  update(request) {
    // An answer that was on its way during a decision is older than what is shown.
    const isOlder = this.#request?.status !== "pending" && request.status === "pending";
    if (this.#request && (this.hasEnded || isOlder)) return;
    this.#request = request;
    this.#show();
  }

  async askOutcome() {
    try {
      this.update(await query("gateway.show", { id: this.#request.id }));
    } catch (error) {
      if (error.code !== "not_found") throw error;
      this.update({ ...this.#request, status: "forgotten", ended: true });
    }
  }

  /** A tone, a word and what follows it. */
  #words() {
    const request = this.#request;
    if (request.status !== "pending") return [...statusOf(request), outcomeOf(request)];
    if (this.#sending) return ["info", "Sent", this.#sending];
    if (request.outdated) return ["warn", "Out of date", `${request.outdated}.`];
    if (this.#unsent) return ["warn", "Still waiting", this.#unsent];
    return ["plain", `Waits until ${clock(request.expires)}`, request.why];
  }

  #show() {
    const { status, outdated } = this.#request;
    const [tone, word, rest] = this.#words();
    if (this.#standing.textContent !== `${word}. ${rest}`) {
      fill(this.#standing, make("strong", `${word}.`), ` ${rest}`).className = `standing ${tone}`;
    }
    const isOpen = status === "pending" && !this.#sending;
    setUsable(this.#deny, isOpen);
    setUsable(this.#allow, isOpen && !outdated);
    // A folded card has room for a word or two.
    this.#read.textContent = isOpen && !outdated ? "Read and decide" : `${word.split(/[,:]/)[0]}: read it`;
    this.element.dataset.status = status;
  }

  #say(sending) {
    this.#sending = sending;
    this.#show();
  }

  async #decide(allow) {
    this.#unsent = "";
    this.#say(allow ? "Allowing it…" : "Denying it…");
    const edits = [{ op: "gateway.decide", params: { id: this.#request.id, allow } }];
    try {
      await apply(edits, "", () => this.#say("No reply yet. Asking how it ended…"));
    } catch (error) {
      this.#unsent = error.message;
    }
    try {
      await this.askOutcome();
    } catch {
      // A decision that arrived stays "sent" until a poll brings its outcome.
      if (!this.#unsent) return;
    }
    this.#say("");
  }
}
