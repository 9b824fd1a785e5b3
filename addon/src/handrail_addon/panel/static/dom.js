// What the views are made of. Everything from the add-on enters the page as text, never as markup.

import { inOrder } from "./bidi.js";

const MOST_HANG = 16;
const PAGE_SIZE = 20;

/** An element from "tag.class.class" and its children. A child that is false or empty is left out. */
export function make(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  return fill(element, ...children);
}

export function fill(element, ...children) {
  const focused = document.activeElement;
  const hadFocus = element.contains(focused);
  const shown = children.flat(Infinity).filter(Boolean);
  element.replaceChildren(...shown.map((child) => (typeof child === "string" ? inOrder(child) : child)));
  if (hadFocus && !focused.isConnected) element.closest("[tabindex]")?.focus({ preventScroll: true });
  return element;
}

export const isUsable = (element) => element.getAttribute("aria-disabled") !== "true";

/** Unlike a disabled button, an unusable one keeps the focus. */
export function setUsable(element, usable) {
  element.setAttribute("aria-disabled", String(!usable));
}

export function button(label, onPress, look = "") {
  const element = make(look ? `button.button.${look}` : "button.button", label);
  element.type = "button";
  element.onclick = () => isUsable(element) && onPress();
  return element;
}

export const buttons = (...children) => make("div.buttons", children);
export const chip = (tone, text) => make(`span.chip.${tone}`, text);
export const notice = (tone, ...children) => make(`div.notice.${tone}`, children);
export const list = (items) => items?.length > 0 && make("ul", items.map((item) => make("li", item)));
export const titled = (title, items) => items?.length > 0 && [make("h4", title), list(items)];
export const facts = (...parts) => parts.filter(Boolean).join(" · ");

export function risks(items, title = "Before you decide") {
  return items.length > 0 && notice("warn", titled(title, items));
}

export function input(properties) {
  return Object.assign(make("input"), { autocomplete: "off", ...properties });
}

export function select(options, value) {
  const element = make("select", Object.entries(options).map(([key, text]) => new Option(text, key)));
  element.value = value;
  return element;
}

export function form(fields, label, onSubmit) {
  const element = make("form", fields, buttons(make("button.button", label)));
  element.onsubmit = (event) => {
    event.preventDefault();
    onSubmit();
  };
  return element;
}

function codeLine(text, look) {
  const line = make(look ? `div.${look}` : "div", text);
  const indent = text.match(/^[-+]?\s*(- )*/)[0].length;
  line.style.setProperty("--hang", `${Math.min(indent + 2, MOST_HANG)}ch`);
  return line;
}

export function diff(text) {
  if (!text) return null;
  const lines = text.trimEnd().split("\n");
  const block = make("div.code");
  let isInHunk = false;
  for (let at = 0; at < lines.length; at++) {
    const line = lines[at];
    if (line.startsWith("--- ") && lines[at + 1]?.startsWith("+++ ") && lines[at + 2]?.startsWith("@@ ")) {
      const name = lines[at + 1] === "+++ /dev/null" ? line : lines[at + 1];
      block.append(make("div.quiet", name.slice(4)));
      isInHunk = true;
      at += 2;
    } else if (line.startsWith("@@ ")) {
      block.append(make("div.quiet", "⋯"));
    } else {
      block.append(codeLine(line, isInHunk && { "+": "added", "-": "removed" }[line[0]]));
    }
  }
  return block;
}

export function copyable(text, what) {
  const shown = make("div", text);
  const copy = button("Copy", () => {
    // navigator.clipboard is missing on plain http, which most homes use.
    getSelection().selectAllChildren(shown);
    copy.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  });
  copy.setAttribute("aria-description", what);
  return make("div.copy", make("div.code", shown), copy);
}

/** Fills an element with what `build` resolves to, or with why it failed and a way to try again. */
export async function load(element, build, waiting = "Loading…") {
  const turn = (element.turn = Symbol());
  if (!element.hasChildNodes()) fill(element, make("p.aside", waiting));
  let content;
  try {
    content = await build();
    delete element.dataset.failed;
  } catch (error) {
    element.dataset.failed = error.constructor.name;
    element.retry = () => load(fill(element), build, waiting);
    content = [notice("bad", error.message), buttons(button("Try again", element.retry))];
  }
  if (element.turn === turn) fill(element, content);
}

/** A row that loads its body when it is opened. */
export function expandable(head, build) {
  const body = make("div");
  const row = make("details", make("summary", head), body);
  row.ontoggle = () => row.open && load(body, build);
  return row;
}

/** Rows a page at a time, with the count of them all. */
export function paged(items, buildRow, look = "card.rows") {
  const rows = make(`div.${look}`);
  const place = make("span");
  place.role = "status";
  let start = 0;
  const newer = button("Newer", () => turnBy(-PAGE_SIZE));
  const older = button("Older", () => turnBy(PAGE_SIZE));
  function turnBy(count) {
    turnTo(start + count);
    rows.querySelector("summary").focus();
  }
  function turnTo(first) {
    start = first;
    const page = items.slice(start, start + PAGE_SIZE);
    fill(rows, page.map(buildRow));
    place.textContent = `${start + 1}–${start + page.length} of ${items.length}`;
    setUsable(newer, start > 0);
    setUsable(older, start + PAGE_SIZE < items.length);
  }
  turnTo(0);
  return [rows, items.length > PAGE_SIZE && make("div.buttons.pager", newer, place, older)];
}
