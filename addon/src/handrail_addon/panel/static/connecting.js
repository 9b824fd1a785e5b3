// The ways to connect an assistant, and to be asked on a phone.

import { query } from "./api.js";
import { button, buttons, chip, copyable, fill, form, input, list, load, make, notice, select } from "./dom.js";
import { hass } from "./frontend.js";
import { confirmChange } from "./sheet.js";

const PHONE = "notify.mobile_app_";
const AGENT_NAME = /^[a-z0-9][a-z0-9_-]{0,31}$/;

export function welcomeCard() {
  return make(
    "div.card.welcome",
    make("h2", "Welcome to Handrail"),
    make("p", "Handrail lets an AI assistant, such as Claude or ChatGPT, look into your home, find what is wrong and mend it. Unless you decide otherwise:"),
    list([
      "The assistant reads freely, with passwords hidden.",
      "Before it changes or switches anything, it asks you here.",
      "It may not work locks or disarm alarms.",
      "You can undo a change to your configuration.",
    ]),
  );
}

function urlLines(standing) {
  return [
    make("p", "In your assistant's settings, add a connector (an MCP server) with this address. It then has you log in to Home Assistant."),
    copyable(standing.url ?? location.origin + standing.path, "the address"),
    standing.notes.map((note) => make("p.quiet", note)),
  ];
}

export function urlCard(standing, after) {
  const switching = (on) => ({
    edits: [{ op: "assistants.set_ha_url", params: { on } }],
    isSwitch: true,
    after,
  });
  const turnOn = () => confirmChange({
    ...switching(true),
    heading: "Connect by address",
    label: "Turn on",
    about: "Home Assistant gets an address at which an assistant can use Handrail, after an administrator has logged it in.",
    result: (place) => load(place, async () => urlLines(await query("assistants.ha_url"))),
  });
  const turnOff = () => confirmChange({
    ...switching(false),
    heading: "Turn the address off",
    label: "Turn off",
    about: "Assistants that use this address can no longer reach Handrail, and their waiting requests are withdrawn.",
  });
  const heading = make("div.row", make("h3", "An assistant in a chat app"), standing.on && chip("good", "On"));
  if (!standing.on) {
    const about = "For Claude, ChatGPT and others that ask only for an address. You log them in with Home Assistant.";
    return make("div.card", heading, make("p", about), buttons(button("Get the address", turnOn, "main")));
  }
  return make(
    "div.card",
    heading,
    standing.problems.map((problem) => notice("bad", problem)),
    urlLines(standing),
    buttons(standing.problems.length > 0 && button("Mend", turnOn), button("Turn off", turnOff)),
  );
}

function tokenLines(setup) {
  const texts = { "The token alone": setup.token };
  for (const client of setup.clients) texts[client.name] = client.text;
  texts["The handrail command, in .env"] = `GATEWAY_URL=${setup.url}\nGATEWAY_TOKEN=${setup.token}`;
  const names = Object.keys(texts);
  const choice = select(Object.fromEntries(names.map((name) => [name, name])), setup.clients[0].name);
  const lines = make("div");
  choice.onchange = () => fill(lines, copyable(texts[choice.value], choice.value));
  choice.onchange();
  return [
    notice("warn", "Copy this now. The token is shown only once."),
    make("label", "Text to paste into", choice),
    lines,
    setup.notes.map((note) => make("p.quiet", note)),
  ];
}

function admit(name, host, after) {
  let setup;
  confirmChange({
    heading: `Admit ${name}`,
    label: "Admit",
    about: `${name} gets a token of its own. With it, it can read your home and ask for changes, under your policy. You can revoke it at any time.`,
    isSwitch: true,
    async edits() {
      setup = await query("assistants.prepare", { host });
      return [{ op: "gateway.add", params: { name, digest: setup.digest } }];
    },
    result: (place) => fill(place, tokenLines(setup)),
    after,
  });
}

export function turnOnGateway(after, publish = false) {
  confirmChange({
    heading: publish ? "Open the gateway's port" : "Turn on the gateway",
    label: publish ? "Open the port" : "Turn on",
    edits: [{ op: "gateway_setup.enable", params: { publish } }],
    isSwitch: true,
    after,
  });
}

function freeName(agents) {
  const taken = new Set(agents.map((agent) => agent.id));
  let name = "assistant";
  for (let number = 2; taken.has(name); number++) name = `assistant-${number}`;
  return name;
}

/** Why the add-on would refuse a name, so that the form can say it before a sheet opens. */
function faultOf(typed, agents) {
  const name = typed.trim().toLowerCase();
  if (!AGENT_NAME.test(name)) return "Use up to 32 of a to z, digits, - and _, with no spaces. Begin with a letter or digit.";
  if (agents.some((agent) => agent.id === name)) return `There is an agent ${name} already. Revoke it, or use another name.`;
  return "";
}

export function tokenCard(address, agents, after) {
  const card = make(
    "div.card",
    make("h3", "A program on your computer"),
    make("p", "For Claude Code, Codex, Cursor or the handrail command. It gets a token of its own, and never your login."),
  );
  if (!address?.published) {
    card.append(
      make("p.quiet", "It comes in by a port on your network, which is still closed."),
      buttons(button("Open the port", () => turnOnGateway(after, true))),
    );
  }
  if (address) {
    const name = input({ value: freeName(agents), required: true, autocapitalize: "none" });
    name.oninput = () => name.setCustomValidity(faultOf(name.value, agents));
    const known = new URL(hass().config.internal_url ?? location.href).hostname;
    const host = input({ value: known, required: true, autocapitalize: "none" });
    const fields = [make("label", "Its name", name), make("label", "Home Assistant's name on your network", host)];
    card.append(form(fields, "Make a token", () => admit(name.value.trim().toLowerCase(), host.value.trim(), after)));
  }
  return card;
}

export function phoneCard(current, after) {
  const options = { "": "Nowhere" };
  if (current) options[current] = current;
  for (const name of Object.keys(hass().services.notify ?? {})) {
    const action = `notify.${name}`;
    if (action.startsWith(PHONE)) options[action] = action.slice(PHONE.length).replaceAll("_", " ");
  }
  const heading = make("h3", "Be asked on your phone");
  if (Object.keys(options).length === 1) {
    return make("div.card", heading, make("p", "Log in to the Home Assistant app on your phone. You can then choose it here."));
  }
  const choice = select(options, current);
  const save = () => confirmChange({
    heading: "Notifications",
    label: "Save",
    edits: [{ op: "gateway_setup.notify", params: { action: choice.value } }],
    isSwitch: true,
    after,
  });
  return make(
    "div.card",
    heading,
    make("p", "A short request comes with Allow and Deny buttons. A longer one opens here."),
    form(make("label", "Send requests to", choice), "Change", save),
  );
}
