"""The approval gateway's administration: its agents, its policy and their requests."""

from typing import Any, NotRequired, TypedDict

from .requests import Act, Edit, Holds, Query, Where

# How the notify actions of Home Assistant's phone app begin.
PHONE_ACTIONS = "notify.mobile_app_"


class GatewayAddress(TypedDict):
    """The gateway's port, and the host's port that leads to it, if there is one."""

    port: int
    published: int | None
    tls: bool


class AgentRow(TypedDict):
    """An agent, with the number of its open requests and the time of its last."""

    id: str
    added: str | None
    added_by: str
    # It came back with a backup, and has no access until an administrator lets it in again.
    suspended: bool
    open: int
    time: str | None


class NamedAgent(TypedDict):
    """The agent that was added or removed."""

    agent: str


class ClientLines(TypedDict):
    """What to paste into one kind of MCP client."""

    name: str
    text: str


class AgentSetup(TypedDict):
    """A new token, with its hash for `AddAgent`, and how to connect with it."""

    url: str
    mcp_url: str
    token: str
    digest: str
    clients: list[ClientLines]
    notes: list[str]


class HaUrl(TypedDict):
    """How MCP under Home Assistant's own URL stands. It is `available` only under Supervisor."""

    on: bool
    available: bool
    # None where Home Assistant does not know its own address; `path` goes after any that works.
    url: str | None
    path: str | None
    problems: list[str]
    notes: list[str]
    # What the owner must know before turning it on.
    warnings: list[str]


class RequestView(TypedDict, total=False):
    """What a guardian is shown of a request. An invalid or old request lacks parts of it."""

    # In an owner's words: what is at stake, what else it sets off, and why it waits.
    risks: list[str]
    effects: list[str]
    remarks: list[str]
    why: str
    # Why it could not run now, if so.
    outdated: str
    # In the policy's terms.
    losses: list[str]
    targets: list[str]
    flags: list[str]
    notes: list[str]
    reasons: list[str]
    backtest: list[str]
    diff: str


class RequestHead(TypedDict):
    """Who asked for what, and when."""

    id: str
    agent: str
    time: str | None
    expires: str | None
    title: str
    # One plain sentence of what it does.
    summary: str


class AuditRow(RequestHead):
    """A request with its verdict and outcome."""

    verdict: str
    status: str
    approver: str | None
    decided: str | None
    ended: str | None
    outcome: str | None
    plan: str | None


class PendingRow(RequestHead, RequestView):
    """A request that waits for a person."""


class PendingRequests(TypedDict):
    """The waiting requests, and what keeps guardians from hearing of them."""

    items: list[PendingRow]
    problems: list[str]


class ShownRequest(AuditRow, RequestView):
    """All that is on record of a request."""


class DecidedRequest(TypedDict):
    """How a request stands after a guardian's decision."""

    id: str
    status: str


class PolicyVerdict(TypedDict):
    """What a policy decides and why, and what the change would reach."""

    decision: str
    reasons: list[str]
    targets: NotRequired[list[str]]
    flags: NotRequired[list[str]]


class Preset(TypedDict):
    """A ready-made policy."""

    name: str
    about: str
    text: str
    in_force: bool


class ProtectedGroup(TypedDict):
    """One of a policy's `protect` settings. Some cover no entities of their own."""

    name: str
    about: str
    decision: str
    entities: list[str] | None


class PolicyGuide(TypedDict):
    """The policy's text, what could take its place, and what it protects."""

    text: str
    presets: list[Preset]
    protected: list[ProtectedGroup]


class EnableGateway(Edit):
    """Turn the gateway on. To `publish` its port on the host restarts the add-on."""

    op = "gateway_setup.enable"
    runs_in = Where.ADDON_ONLY

    publish: bool = False


class StartGateway(Act[GatewayAddress]):
    """Save that with Supervisor, and start the gateway."""

    op = "gateway_setup.start"

    publish: bool


class GetNotifyAction(Query[str]):
    """The option `gateway.notify`."""

    op = "gateway_setup.notified"
    runs_in = Where.ADDON_ONLY


class SetNotifyAction(Edit):
    """Choose the action that announces requests, or none."""

    op = "gateway_setup.notify"
    runs_in = Where.ADDON_ONLY

    action: str


class StoreNotifyAction(Act[str]):
    """Save it with Supervisor, and use it."""

    op = "gateway_setup.store_notify"

    action: str


class GetGatewayAddress(Query[GatewayAddress]):
    """The ports on which the gateway listens."""

    op = "gateway.address"
    runs_in = Where.ADDON_ONLY


class ListAgents(Query[list[AgentRow]]):
    """The agents that the gateway admits."""

    op = "gateway.agents"
    runs_in = Where.ADDON_ONLY


class PrepareAgent(Query[AgentSetup]):
    """Make a token and the lines to paste. Nothing is stored until `AddAgent` admits its hash."""

    op = "assistants.prepare"
    runs_in = Where.ADDON_ONLY
    # Not masked: the token is the answer.
    holds = Holds.STATES

    # The name of the machine that runs the add-on, as the agent knows it.
    host: str = ""
    # Whether that name leads to the add-on itself, as on the tunnel.
    is_direct: bool = False
    # The gateway's whole address, in place of those two.
    url: str = ""


class GetHaUrl(Query[HaUrl]):
    """How MCP under Home Assistant's own URL stands."""

    op = "assistants.ha_url"
    runs_in = Where.ADDON_ONLY


class SetHaUrl(Edit):
    """Turn MCP under Home Assistant's own URL on or off."""

    op = "assistants.set_ha_url"
    runs_in = Where.ADDON_ONLY

    on: bool


class SwitchHaUrl(Act[HaUrl]):
    """Have Core publish the add-on's MCP server, or stop that."""

    op = "assistants.switch_ha_url"

    on: bool


class AddAgent(Edit):
    """Admit an agent by the hash of its token."""

    op = "gateway.add"
    runs_in = Where.ADDON_ONLY

    name: str
    digest: str


class StoreAgent(Act[NamedAgent]):
    """Store an agent."""

    op = "gateway.do_add"
    private = ("digest",)

    name: str
    digest: str


class ListSuspended(Query[list[str]]):
    """The agents that wait to be let in again after a restore."""

    op = "gateway.suspended"
    runs_in = Where.ADDON_ONLY


class ResumeAgent(Edit):
    """Let a suspended agent in again."""

    op = "gateway.resume"
    runs_in = Where.ADDON_ONLY

    name: str


class ReadmitAgent(Act[NamedAgent]):
    """Admit a suspended agent's token."""

    op = "gateway.do_resume"

    name: str


class RevokeAgent(Edit):
    """End an agent's access."""

    op = "gateway.revoke"
    runs_in = Where.ADDON_ONLY

    name: str


class RemoveAgent(Act[NamedAgent]):
    """Remove an agent, and withdraw its requests."""

    op = "gateway.do_revoke"

    name: str


class ListPending(Query[PendingRequests]):
    """The requests that wait for a person."""

    op = "gateway.pending"
    runs_in = Where.ADDON_ONLY


class ShowRequest(Query[ShownRequest]):
    """One request of an agent."""

    op = "gateway.show"
    runs_in = Where.ADDON_ONLY

    id: str


class ListAudit(Query[list[AuditRow]]):
    """Every request, with its verdict and outcome."""

    op = "gateway.audit"
    runs_in = Where.ADDON_ONLY

    agent: str = ""
    since: str = ""


class DecideRequest(Edit):
    """Allow or deny a waiting request."""

    op = "gateway.decide"
    runs_in = Where.ADDON_ONLY

    id: str
    allow: bool


class RecordDecision(Act[DecidedRequest]):
    """Record a guardian's decision, and wait for what follows."""

    op = "gateway.do_decide"

    id: str
    allow: bool


class GetPolicy(Query[str]):
    """The policy's text."""

    op = "gateway.policy"
    runs_in = Where.ADDON_ONLY


class GetPolicyGuide(Query[PolicyGuide]):
    """The policy, for an owner who is to choose one."""

    op = "gateway.guide"
    runs_in = Where.ADDON_ONLY


class SetPolicy(Edit):
    """Replace the policy."""

    op = "gateway.set_policy"
    runs_in = Where.ADDON_ONLY

    text: str
    force: bool = False


class GetVerdict(Query[PolicyVerdict]):
    """What a policy would decide about some edits."""

    op = "gateway.verdict"
    runs_in = Where.ADDON_ONLY

    agent: str
    edits: list[dict[str, Any]]
    text: str | None = None
