"""The gateway's administration. None of it is open to an agent."""

import re
from typing import TYPE_CHECKING, Any, Final

from handrail_addon.addon import Addon
from handrail_engine.changes.draft import Draft
from handrail_engine.changes.resource import Resource
from handrail_engine.errors import (
    ConflictError,
    HandrailError,
    RefusedError,
    UsageError,
    from_wire,
)
from handrail_engine.home import Home
from handrail_engine.protocol.gateway import (
    AddAgent,
    AgentRow,
    AuditRow,
    DecidedRequest,
    DecideRequest,
    GatewayAddress,
    GetGatewayAddress,
    GetPolicy,
    GetPolicyGuide,
    GetVerdict,
    ListAgents,
    ListAudit,
    ListPending,
    ListSuspended,
    NamedAgent,
    PendingRequests,
    PendingRow,
    PolicyGuide,
    PolicyVerdict,
    ReadmitAgent,
    RecordDecision,
    RemoveAgent,
    RequestHead,
    RequestView,
    ResumeAgent,
    RevokeAgent,
    SetPolicy,
    ShownRequest,
    ShowRequest,
    StoreAgent,
)
from handrail_engine.protocol.reports import RequestStatus
from handrail_engine.protocol.resources import ResourceName
from handrail_engine.util.json import Json
from handrail_engine.util.names import pick
from handrail_engine.util.times import epoch, iso

from ._gateway import running_gateway

if TYPE_CHECKING:
    from handrail_addon.gateway.gateway import Gateway

RUN_SECONDS = 60
_VIEW_LISTS: Final = (
    "risks", "effects", "remarks", "losses", "targets", "flags", "notes", "reasons", "backtest",
)  # fmt: skip
_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,31}")


def _gateway(home: Home) -> "Gateway":
    gateway = running_gateway(home)
    if gateway is None:
        raise RefusedError(
            home.service(Addon).no_gateway,
            "Check `gateway` in the add-on's options, then restart the add-on.",
            code="gateway_off",
        )
    return gateway


def _moment(seconds: float | None) -> str | None:
    return iso(seconds) if seconds else None


def _head(row: Json) -> RequestHead:
    from handrail_addon.gateway.wording import line

    return {
        "id": row["id"],
        "agent": row["agent"],
        "time": _moment(row["time"]),
        "expires": _moment(row["expires"]),
        "title": row["title"],
        "summary": line(row["summary"] or row["title"]),
    }


def _audit_row(row: Json) -> AuditRow:
    return {
        **_head(row),
        "verdict": row["verdict"],
        "status": row["status"],
        "approver": row["approver"],
        "decided": _moment(row["decided"]),
        "ended": _moment(row["ended"]),
        "outcome": row["outcome"],
        "plan": row["plan"],
    }


def _agent_row(row: Json, suspended: list[str]) -> AgentRow:
    return {
        "id": row["id"],
        "added": _moment(row["added"]),
        "added_by": row["added_by"],
        "suspended": row["id"] in suspended,
        "open": row["open"],
        "time": _moment(row["time"]),
    }


def _spelled_out(row: Json) -> RequestView:
    """A stored view, with the characters that cannot be seen spelled out."""
    from handrail_addon.gateway.wording import in_plain_words, line, visible

    view = in_plain_words(row["view"], row["title"])
    shown: RequestView = {"why": line(view["why"]), "outdated": view.get("outdated", "")}
    for part in _VIEW_LISTS:
        if part in view:
            shown[part] = [line(text) for text in view[part]]
    if "diff" in view:
        shown["diff"] = visible(view["diff"])
    return shown


def _agent_names(home: Home) -> list[str]:
    return [agent["id"] for agent in agents(home, ListAgents())]


def _pick_agent(home: Home, wanted: str) -> str:
    return pick("agent", wanted, _agent_names(home), lambda name: [name])


@GetGatewayAddress.handler
def address(home: Home, _request: GetGatewayAddress) -> GatewayAddress:
    """The gateway's port, the host's port that leads to it, if any, and whether it speaks TLS."""
    addon = _gateway(home).addon
    port = addon.settings.gateway_port
    published: int | None = port
    if addon.supervisor:
        info = addon.wait(addon.supervisor.call("GET", "/addons/self/info"))
        published = next(iter((info.get("network") or {}).values()), None)
    tls = bool(addon.settings.options["gateway"].get("ssl"))
    return {"port": port, "published": published, "tls": tls}


@ListAgents.handler
def agents(home: Home, _request: ListAgents) -> list[AgentRow]:
    """Every agent, with its open requests and the time of its last."""
    rows = _gateway(home).store.run(
        "SELECT name AS id, added, added_by,"
        " (SELECT count(*) FROM requests WHERE agent = name AND ended IS NULL) AS open,"
        " (SELECT max(time) FROM requests WHERE agent = name) AS time FROM agents ORDER BY name"
    )
    waiting = _gateway(home).agents.suspended()
    return [_agent_row(row, waiting) for row in rows]


@ListSuspended.handler
def suspended(home: Home, _request: ListSuspended) -> list[str]:
    """The agents that a restore has shut out; none while the gateway is off."""
    gateway = running_gateway(home)
    return gateway.agents.suspended() if gateway else []


@AddAgent.handler
def add(draft: Draft, request: AddAgent) -> None:
    """Admit an agent. Only the hash of its token is sent and stored."""
    name = request.name.strip().lower()
    if not _NAME.fullmatch(name) or not re.fullmatch(r"[0-9a-f]{64}", request.digest):
        raise UsageError("An agent's name has up to 32 of a to z, digits, - and _, and no spaces")
    if name in _agent_names(draft.home):
        raise ConflictError(f"There is an agent {name} already", "Revoke it, or use another name.")
    draft.act(StoreAgent(name=name, digest=request.digest), f"Add the agent {name}")


@StoreAgent.handler
def do_add(home: Home, request: StoreAgent) -> NamedAgent:
    """Store it."""
    _gateway(home).agents.add(request.name, request.digest, home.actor.name)
    return {"agent": request.name}


@ResumeAgent.handler
def resume(draft: Draft, request: ResumeAgent) -> None:
    """Let a suspended agent in again."""
    if draft.home.actor.guarded:
        raise RefusedError(
            "Only a person may let an agent in again", "The user can, in a shell or in the panel."
        )
    name = _pick_agent(draft.home, request.name)
    if name not in _gateway(draft.home).agents.suspended():
        draft.notes.append(f"{name} is not suspended.")
        return
    draft.notes.append("A restore also puts the policy back: see `handrail gateway policy show`.")
    draft.act(ReadmitAgent(name=name), f"Let the agent {name} in again")


@ReadmitAgent.handler
def do_resume(home: Home, request: ReadmitAgent) -> NamedAgent:
    """Admit the token that it had."""
    _gateway(home).agents.resume(request.name)
    return {"agent": request.name}


@RevokeAgent.handler
def revoke(draft: Draft, request: RevokeAgent) -> None:
    """End an agent's access."""
    name = _pick_agent(draft.home, request.name)
    from handrail_addon.gateway.ha_users import PREFIX

    if name.startswith(PREFIX):
        raise RefusedError(
            f"{name} logs in through Home Assistant, so there is no token to revoke",
            "Delete that login under Profile > Security, or run `handrail gateway url off`.",
        )
    draft.act(RemoveAgent(name=name), f"Revoke the agent {name}")


@RemoveAgent.handler
def do_revoke(home: Home, request: RemoveAgent) -> NamedAgent:
    """Forget its token, and withdraw its requests."""
    gateway = _gateway(home)
    gateway.addon.wait(gateway.revoke(request.name))
    return {"agent": request.name}


@ListPending.handler
def pending(home: Home, _request: ListPending) -> PendingRequests:
    """The requests that wait for a person, oldest first, and what keeps guardians from hearing."""
    gateway = _gateway(home)
    from handrail_addon.gateway.store import DESCRIBED
    from handrail_addon.gateway.wording import line

    columns = f"{DESCRIBED}, view"
    rows = gateway.store.requests("status = 'pending' ORDER BY number", columns=columns)
    problems = [f"{name}: {problem}" for name, problem in dict(gateway.problems).items()]
    items: list[PendingRow] = [
        {**_head(row), **_spelled_out(row), "title": line(row["title"])} for row in rows
    ]
    return {"items": items, "problems": problems}


@ShowRequest.handler
def show(home: Home, request: ShowRequest) -> ShownRequest:
    """One request with its targets and diff."""
    from handrail_addon.gateway.approvals import not_waiting
    from handrail_addon.gateway.store import DESCRIBED
    from handrail_addon.gateway.wording import line

    row = _gateway(home).store.request(request.id.strip().lower(), f"{DESCRIBED}, view")
    if not row:
        raise not_waiting(request.id, row)
    return {**_audit_row(row), **_spelled_out(row), "title": line(row["title"])}


@ListAudit.handler
def audit(home: Home, request: ListAudit) -> list[AuditRow]:
    """The requests that are on record, newest first."""
    store = _gateway(home).store
    from handrail_addon.gateway.store import DESCRIBED

    agent = request.agent.strip().lower()
    since = epoch(request.since) if request.since else 0
    where = "?1 IN ('', agent) AND time >= ?2 ORDER BY number DESC"
    rows = store.requests(where, agent, since, columns=DESCRIBED)
    return list(map(_audit_row, rows))


@DecideRequest.handler
def decide(draft: Draft, request: DecideRequest) -> None:
    """Approve or deny a waiting request."""
    from handrail_addon.gateway.approvals import not_waiting

    row = show(draft.home, ShowRequest(id=request.id))
    if row["status"] != RequestStatus.PENDING:
        raise not_waiting(request.id, row)
    verb = "Approve" if request.allow else "Deny"
    summary = f"{verb} {row['id']} of {row['agent']} ({row['title']})"
    draft.act(RecordDecision(id=row["id"], allow=request.allow), summary)


@RecordDecision.handler
def do_decide(home: Home, request: RecordDecision) -> DecidedRequest:
    """Decide, and wait a while for how an approved request ends."""
    gateway = _gateway(home)

    async def decided() -> None:
        gateway.approvals.decide(request.id, home.actor.name, allow=request.allow)
        await gateway.approvals.ended(request.id, RUN_SECONDS)

    gateway.addon.wait(decided())
    row = gateway.store.request(request.id, "id, status, answer")
    if request.allow and "error" in (row["answer"] or {}):
        error: HandrailError = from_wire(row["answer"])
        error.message = f"Approved, but the request is {row['status']}: {error.message}"
        raise error
    return {"id": request.id, "status": row["status"]}


class StoredPolicy(Resource):
    """The policy's text; there is one, whatever the key."""

    def read(self, home: Home, key: Any) -> str:  # noqa: ARG002
        """The text in force."""
        return _gateway(home).policy.text

    def write(self, home: Home, key: Any, before: Any, after: str) -> Any:  # noqa: ARG002
        """Put a text in force."""
        _gateway(home).set_policy(after)
        return key


POLICY = StoredPolicy()


@GetPolicy.handler
def policy(home: Home, _request: GetPolicy) -> str:
    """The policy's text."""
    return POLICY.read(home, None)


@GetPolicyGuide.handler
def guide(home: Home, _request: GetPolicyGuide) -> PolicyGuide:
    """The policy's text, the presets, and what is protected in this home."""
    in_force = _gateway(home).policy
    from handrail_addon.gateway.home_index import HomeIndex
    from handrail_addon.gateway.presets import presets, protected_groups

    survey = HomeIndex(home)
    return {
        "text": in_force.text,
        "presets": presets(survey, in_force),
        "protected": protected_groups(survey, in_force),
    }


@SetPolicy.handler
def set_policy(draft: Draft, request: SetPolicy) -> None:
    """Replace the policy. A name that fits nothing is taken for a typo, unless `force`."""
    _gateway(draft.home)
    from handrail_addon.gateway.home_index import HomeIndex
    from handrail_addon.gateway.policy import Policy
    from handrail_addon.gateway.staleness import unknown_names

    text = request.text.removeprefix("\ufeff").replace("\r\n", "\n")
    parsed = Policy(text)
    names = _agent_names(draft.home)
    for _, problem in unknown_names(HomeIndex(draft.home), parsed, names):
        if not request.force:
            raise UsageError(problem, "Mend it, or add --force if that is yet to come.")
        draft.warn("policy_problem", problem)
    draft.titles.append("Set the gateway's policy")
    draft.details |= {"default": parsed.default, "protect": parsed.protect, "limits": parsed.limits}
    draft.details["rules"] = [{rule.decision: rule.fields} for rule in parsed.rules]
    draft.write(ResourceName.POLICY, "policy", text, label="policy")


@GetVerdict.handler
def verdict(home: Home, request: GetVerdict) -> PolicyVerdict:
    """The verdict of the policy, or of another text, on an agent's change. Nothing runs."""
    gateway = _gateway(home)
    from handrail_addon.gateway.gateway import judged
    from handrail_addon.gateway.policy import Policy
    from handrail_addon.web import PLAN

    name = _pick_agent(home, request.agent) if request.agent else "?"
    tried = gateway.policy if request.text is None else Policy(request.text)
    try:
        agents_home = gateway.addon.home(gateway.caller(name))
        preview, judgement = judged(agents_home, tried, PLAN({"edits": request.edits})["edits"])
    except RefusedError as error:
        return {"decision": "deny", "reasons": [error.message], "targets": [], "flags": []}
    if judgement is None:
        raise UsageError(f"That changes nothing: {preview['title']}")
    return {
        "decision": judgement.verdict.decision,
        "reasons": judgement.view["reasons"],
        "targets": judgement.view["targets"],
        "flags": judgement.view["flags"],
    }
