"""The page that an orchestrator works by."""

from pathlib import Path
from typing import Any

from segue.core.files import write_new
from segue.core.serialize import plain, to_json
from segue.core.workcopy import WorkCopy
from segue.session.lease import Lease
from segue.session.participants import CAPABILITIES, ROLES, Participant
from segue.session.roles import RolePolicy, decide
from segue.session.settings import SessionSettings
from segue.session.showing import VERSION, brief_file

RULES = (
    "One writer a branch. Stop a builder before another takes its branch over.",
    "Every change needs a review of its current head by a participant that wrote none of it.",
    "Being selected grants no merge authority.",
    "Work that needs a capability which a participant lacks pauses. Do not work round it.",
    "Nothing was launched, and readiness is unchecked. Run `segue doctor` before you assign work.",
)


def brief_of(
    lease: Lease, host: str, settings: SessionSettings, holds_lease: bool, **sections: object
) -> dict[str, Any]:
    """Only `host` and `orchestrator` depend on which tool starts the session.

    `sections` come from the layers above: `type`, `carries_on`, `tracker` and `context`. None leaves one out.
    """
    brief = {
        "version": VERSION,
        "session_id": lease.session_id,
        "repo": lease.repo,
        "host": host,
        "orchestrator": lease.orchestrator,
        "started_at": lease.acquired_at,
        "read_only": not holds_lease,
        "participants": [_participant(each, settings.policy) for each in settings.participants],
        "gate": {check: command for check, command in settings.gate.items() if command},
        "rules": RULES,
    }
    brief |= {name: plain(section) for name, section in sections.items() if section is not None}
    return dict(plain(brief | {"text": _text(brief)}))


def save_brief(workcopy: WorkCopy, brief: dict[str, Any]) -> Path:
    write_new(path := brief_file(workcopy, brief["session_id"], create=True), [to_json(brief, indent=2).encode()])
    return path


def _participant(who: Participant, policy: RolePolicy) -> dict[str, Any]:
    roles = {role: decide(who, role, policy, is_bounded=True) for role in ROLES}
    return {
        "name": who.product,
        "transport": who.transport,
        "roles": roles,
        "only_bounded_work": who.only_bounded_work,
        "merge_authority": roles["reviewer"].merge_authority,
        "capabilities": {each: who.mode(each) for each in CAPABILITIES},
        "gaps": [each for each in CAPABILITIES if who.mode(each) == "unavailable"],
        "readiness": "unchecked",
    }


def _text(brief: dict[str, Any]) -> str:
    session_id, orchestrator = brief["session_id"], brief["orchestrator"]
    lines = [f"Segue session {session_id}, in {brief['repo'] or 'a repository with no origin'}"]
    lines.append(f"Orchestrator: {orchestrator}." + (f" Type: {brief['type']}." if "type" in brief else ""))
    if "carries_on" in brief:
        lines.append(f"It carries on the files, commits and runs of session {brief['carries_on']}.")
    if brief["host"] != orchestrator:
        lines.append(f"{brief['host']} started it, and must hand this brief to {orchestrator} and not lead.")
    if brief["read_only"]:
        lines.append("This brief holds no lease. Read, plan and report, but change nothing.")
    lines += ["", "Participants", *map(_line, brief["participants"]), "", "Rules", *(f"- {rule}" for rule in RULES)]
    if brief["gate"]:
        lines.append(f"- Before a review, these checks in the settings must pass: {', '.join(brief['gate'])}.")
    if "tracker" in brief:
        lines += ["", "Tracker", *(f"- {rule}" for rule in brief["tracker"]["rules"])]
    if "context" in brief:
        lines += ["", "Context", *_context(brief["context"])]
    lines += ["", "Commands", "- Inspect: segue session show --current; segue session lease show; segue status"]
    if not brief["read_only"]:
        lines.append("- The next step, at any time: segue next")
        lines.append('- Assign work: segue run "TASK" --detach, or segue go PLAN --detach; then segue status --wait')
        lines.append(f"- Renew before it expires: segue session lease renew --session-id {session_id}")
        lines.append(f"- Commit, push and end it: segue close --session-id {session_id} --apply")
        lines.append(f"- Or only let go: segue session lease release --session-id {session_id}")
    return "\n".join(lines)


def _context(it: dict[str, Any]) -> list[str]:
    lines = ["- A work item was selected. Before work begins, fetch its private context: segue context prepare"] * it[
        "work_item_selected"
    ]
    need = "required" if it["required"] else "optional"
    return [
        *lines,
        f"- Readiness: {it['readiness']} ({need}). Dependent work: {it['dependent_work']}. {it['next_action']}",
    ]


def _line(who: dict[str, Any]) -> str:
    limits = {
        "builder": " (bounded work only)" * who["only_bounded_work"],
        "reviewer": " (merge authority)" * who["merge_authority"]
        + " (advisory)" * (who["roles"]["reviewer"].code == "advisory"),
    }
    roles = [role + limits.get(role, "") for role, decision in who["roles"].items() if decision.status == "eligible"]
    facts = [f"- {who['name']} ({who['transport']}): {', '.join(roles) or 'no role'}."]
    for mode, label in (("automatic", "Automatic"), ("handoff", "By handoff"), ("unavailable", "Lacks")):
        if names := [name.replace("_", " ") for name, its in who["capabilities"].items() if its == mode]:
            facts.append(f"{label}: {', '.join(names)}.")
    return " ".join(facts)
