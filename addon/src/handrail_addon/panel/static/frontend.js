// All that the panel takes from Home Assistant's frontend, in whose frame it runs.

const THEME = [
  "primary-color", "primary-background-color", "card-background-color", "primary-text-color",
  "secondary-text-color", "divider-color", "error-color", "warning-color", "success-color",
  "app-header-background-color", "app-header-text-color", "ha-card-border-radius",
  "ha-font-family-body",
];

export const hass = () => parent.document.querySelector("home-assistant")?.hass;

export function followTheme() {
  const copy = () => {
    const theirs = parent.getComputedStyle(parent.document.documentElement);
    const ours = document.documentElement.style;
    for (const name of THEME) ours.setProperty(`--${name}`, theirs.getPropertyValue(`--${name}`));
    ours.colorScheme = hass()?.themes?.darkMode ? "dark" : "light";
  };
  copy();
  new MutationObserver(copy).observe(parent.document.documentElement, { attributes: true });
}

/** Calls `follow` with what comes after the panel's own address, now and whenever that changes. */
export function followPath(follow) {
  let last = null;
  addEventListener("message", ({ source, data }) => {
    if (source !== parent || data?.type !== "home-assistant/properties") return;
    if (data.route.path !== last) follow(data.route.path);
    last = data.route.path;
  });
  parent.postMessage({ type: "home-assistant/subscribe-properties" }, location.origin);
}

export async function accessToken() {
  const { auth } = hass();
  if (auth.expired) await auth.refreshAccessToken();
  return auth.accessToken;
}

/** The frontend renews an expired ingress session only once a minute. */
export async function renewSession() {
  const asking = { type: "supervisor/api", endpoint: "/ingress/session", method: "post" };
  const { session } = await hass().callWS(asking);
  const secure = location.protocol === "https:" ? ";Secure" : "";
  document.cookie = `ingress_session=${session};path=/api/hassio_ingress/;SameSite=Strict${secure}`;
}
