// Times, in the home's zone and the user's format.

import { hass } from "./frontend.js";

let timeZone;

export function setZone(name) {
  timeZone = name || timeZone;
}

function format(time, parts) {
  const locale = hass()?.locale;
  const hourCycle = { 12: "h12", 24: "h23" }[locale?.time_format];
  return new Date(time).toLocaleString(locale?.language, { ...parts, timeZone, hourCycle });
}

export const when = (time) => format(time, { dateStyle: "medium", timeStyle: "short" });
export const clock = (time) => format(time, { timeStyle: "short" });
export const exactly = (time) => format(time, { timeStyle: "medium" });
