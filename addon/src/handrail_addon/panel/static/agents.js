// Who may ask, what each has asked for, and the ways to connect another.

import { query, queryGateway } from "./api.js";
import { phoneCard, tokenCard, urlCard, welcomeCard } from "./connecting.js";
import { button, expandable, facts, load, make, notice, paged } from "./dom.js";
import { outcomeOf, requestDetails, statusOf } from "./request_words.js";
import { confirmChange } from "./sheet.js";
import { when } from "./times.js";

function requestRow(row) {
  const head = [row.summary, make("span.quiet", facts(statusOf(row)[1], when(row.time)))];
  return expandable(head, async () => {
    const request = await query("gateway.show", { id: row.id });
    const [tone, word] = statusOf(request);
    return [notice(tone, make("strong", `${word}. `), outcomeOf(request)), requestDetails(request)];
  });
}

function agentRow(agent, after) {
  const hasToken = !agent.id.startsWith("ha:");
  const revoke = () => confirmChange({
    heading: `Revoke ${agent.id}`,
    label: "Revoke",
    about: `The token of ${agent.id} stops working, and its waiting requests are withdrawn.`,
    edits: [{ op: "gateway.revoke", params: { name: agent.id } }],
    after,
  });
  const resume = () => confirmChange({
    heading: `Let ${agent.id} in again`,
    label: "Let in",
    about: "Handrail was restored from a backup, which cannot know whom you have shut out since. The policy is that of the backup too.",
    edits: [{ op: "gateway.resume", params: { name: agent.id } }],
    after,
  });
  const activity = facts(
    agent.suspended && "Suspended after a restore",
    agent.open > 0 && `${agent.open} open`,
    agent.time ? `Last asked ${when(agent.time)}` : "Has not asked for a change yet",
  );
  return expandable([make("strong", agent.id), make("span.quiet", activity)], async () => {
    const requests = await query("gateway.audit", { agent: agent.id });
    const origin = hasToken
      ? `Admitted by ${agent.added_by}, ${when(agent.added)}.`
      : "Any assistant that this administrator logs in. To shut it out, turn the address off below.";
    return [
      agent.suspended && [
        make("div.row", make("p", "It has no access until you let it in."), button("Let in again", resume)),
        make("p.quiet", "A backup cannot know whether you have revoked it since."),
      ],
      hasToken ? make("div.row", make("p.quiet", origin), button("Revoke", revoke, "danger")) : make("p.quiet", origin),
      requests.length > 0 && [make("h4", "Its requests"), paged(requests, requestRow, "rows")],
    ];
  });
}

export function agentsView() {
  const view = make("section");
  const refresh = () => load(view, build);
  async function build() {
    const [agents, address, standing, notify] = await Promise.all([
      queryGateway("gateway.agents"),
      queryGateway("gateway.address"),
      query("assistants.ha_url"),
      query("gateway_setup.notified"),
    ]);
    const known = agents?.length > 0
      ? [make("h2", "Agents"), make("div.card.rows", agents.map((agent) => agentRow(agent, refresh)))]
      : welcomeCard();
    return [
      known,
      make("h2", "Connect an assistant"),
      standing.available && urlCard(standing, refresh),
      tokenCard(address, agents, refresh),
      agents && [make("h2", "Notifications"), phoneCard(notify, refresh)],
    ];
  }
  refresh();
  return view;
}
