// What agents may do: presets, what is protected, and the policy's own text.

import { queryGateway, SLOW_SECONDS } from "./api.js";
import { turnOnGateway } from "./connecting.js";
import { button, buttons, chip, form, list, load, make } from "./dom.js";
import { confirmChange } from "./sheet.js";

const DECISIONS = {
  deny: ["good", "Never"],
  ask: ["info", "Never without you"],
  rules: ["warn", "Left to the rules"],
};

// What has been typed outlives a look at another tab.
let typed = null;

function setPolicy(text, words, after) {
  confirmChange({ label: "Save", edits: [{ op: "gateway.set_policy", params: { text } }], after, ...words });
}

function presetRow(preset, hasOwnRules, after) {
  const cautions = hasOwnRules ? ["This replaces your own policy, with all that it denies and protects."] : [];
  const choose = button("Choose", () => setPolicy(preset.text, { heading: preset.name, about: preset.about, cautions }, after));
  choose.setAttribute("aria-label", `Choose: ${preset.name}`);
  const head = make("div.row", make("h3", preset.name), preset.in_force ? chip("good", "In force") : choose);
  return make("div", head, make("p.quiet", preset.about));
}

function protectedRow(group) {
  const head = make("div.row", make("strong", group.name), chip(...DECISIONS[group.decision]));
  const isEmpty = group.entities?.length === 0;
  return make("div", head, make("p.quiet", isEmpty ? "None in this home." : group.about), list(group.entities));
}

function editor(text, after) {
  const area = Object.assign(make("textarea"), { rows: 16, spellcheck: false, autocapitalize: "none" });
  area.value = typed?.from === text ? typed.text : text;
  area.oninput = () => (typed = { from: text, text: area.value });
  const preview = () => setPolicy(area.value, { heading: "Change the policy" }, after);
  return make("div.card", form(make("label", "The policy as YAML", area), "Preview", preview));
}

export function policyView() {
  const view = make("section");
  const refresh = () => load(view, build);
  async function build() {
    const guide = await queryGateway("gateway.guide", {}, SLOW_SECONDS);
    const heading = make("h2", "What agents may do");
    if (!guide) {
      const about = make("p", "The gateway is off, so no agent can get in. Turn it on to set its policy.");
      return [heading, make("div.card", about, buttons(button("Turn on", () => turnOnGateway(refresh))))];
    }
    const hasOwnRules = !guide.presets.some((preset) => preset.in_force);
    return [
      heading,
      hasOwnRules && make("p.aside", "A policy of your own is in force. Its text is at the end of this page."),
      make("div.card.rows", guide.presets.map((preset) => presetRow(preset, hasOwnRules, refresh))),
      make("h2", "Protected in this home"),
      make("div.card.rows", guide.protected.map(protectedRow)),
      make("p.aside", "A door that is only a switch in Home Assistant is not known as a door. Set “Show as” in its settings, or deny it in a rule."),
      make("h2", "Your own rules"),
      editor(guide.text, refresh),
    ];
  }
  refresh();
  return view;
}
