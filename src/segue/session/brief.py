"""Make a session's brief: the page that its orchestrator works by."""

from pathlib import Path
from typing import Any

from segue.core.files import write_new
from segue.core.serialize import plain, to_json
from segue.core.workcopy import WorkCopy
from segue.session.brief_format import Brief, BriefParticipant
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


def brief_of(lease: Lease, host: str, settings: SessionSettings, holds_lease: bool, **sections: object) -> Brief:
    """Make the brief for a new session. Only `host` and `orchestrator` depend on which tool starts it.

    `sections` come from the layers above: `type`, `carries_on`, `tracker` and `context`. None leaves a section out.
    """
    fields = {
        "version": VERSION,
        "session_id": lease.session_id,
        "repo": lease.repo,
        "host": host,
        "orchestrator": lease.orchestrator,
        "started_at": lease.acquired_at,
        "read_only": not holds_lease,
        "participants": [_participant(participant, settings.policy) for participant in settings.participants],
        "gate": {check: command for check, command in settings.gate.items() if command},
        "rules": RULES,
    }
    fields |= {name: section for name, section in sections.items() if section is not None}
    brief: Brief = plain(fields)
    brief["text"] = _text(brief)
    return brief


def save_brief(workcopy: WorkCopy, brief: Brief) -> Path:
    """Write the brief to a new file in `.segue/sessions/`, and return its path."""
    path = brief_file(workcopy, brief["session_id"], create=True)
    write_new(path, [to_json(brief, indent=2).encode()])
    return path


def _participant(who: Participant, policy: RolePolicy) -> BriefParticipant:
    decisions = {role: decide(who, role, policy, is_bounded=True) for role in ROLES}
    return {
        "name": who.product,
        "transport": who.transport,
        "roles": plain(decisions),
        "only_bounded_work": who.only_bounded_work,
        "merge_authority": decisions["reviewer"].merge_authority,
        "capabilities": {capability: who.mode(capability) for capability in CAPABILITIES},
        "gaps": [capability for capability in CAPABILITIES if who.mode(capability) == "unavailable"],
        "readiness": "unchecked",
    }


def _text(brief: Brief) -> str:
    """Write the brief as a page to read."""
    lines = _opening_lines(brief)
    lines += ["", "Participants"]
    lines += [_participant_line(participant) for participant in brief["participants"]]
    lines += ["", "Rules"]
    lines += [f"- {rule}" for rule in RULES]
    if brief["gate"]:
        lines.append(f"- Before a review, these checks in the settings must pass: {', '.join(brief['gate'])}.")
    if "tracker" in brief:
        lines += ["", "Tracker"]
        lines += [f"- {rule}" for rule in brief["tracker"]["rules"]]
    if "context" in brief:
        lines += ["", "Context", *_context_lines(brief["context"])]
    lines += ["", "Commands", *_command_lines(brief)]
    return "\n".join(lines)


def _opening_lines(brief: Brief) -> list[str]:
    orchestrator = brief["orchestrator"]
    repo = brief["repo"] or "a repository with no origin"
    leader_line = f"Orchestrator: {orchestrator}."
    if "type" in brief:
        leader_line += f" Type: {brief['type']}."
    lines = [f"Segue session {brief['session_id']}, in {repo}", leader_line]
    if "carries_on" in brief:
        lines.append(f"It carries on the files, commits and runs of session {brief['carries_on']}.")
    if brief["host"] != orchestrator:
        lines.append(f"{brief['host']} started it, and must hand this brief to {orchestrator} and not lead.")
    if brief["read_only"]:
        lines.append("This brief holds no lease. Read, plan and report, but change nothing.")
    return lines


def _command_lines(brief: Brief) -> list[str]:
    inspect = "- Inspect: segue session show --current; segue session lease show; segue status"
    if brief["read_only"]:
        return [inspect]
    session_id = brief["session_id"]
    return [
        inspect,
        "- The next step, at any time: segue next",
        '- Assign work: segue run "TASK" --detach, or segue go PLAN --detach; then segue status --wait',
        f"- Renew before it expires: segue session lease renew --session-id {session_id}",
        f"- Commit, push and end it: segue close --session-id {session_id} --apply",
        f"- Or only let go: segue session lease release --session-id {session_id}",
    ]


def _context_lines(context: dict[str, Any]) -> list[str]:
    lines = []
    if context["work_item_selected"]:
        lines.append("- A work item was selected. Before work begins, fetch its private context: segue context prepare")
    need = "required" if context["required"] else "optional"
    readiness = f"Readiness: {context['readiness']} ({need})."
    lines.append(f"- {readiness} Dependent work: {context['dependent_work']}. {context['next_action']}")
    return lines


def _participant_line(who: BriefParticipant) -> str:
    eligible = [role for role, decision in who["roles"].items() if decision["status"] == "eligible"]
    roles = ", ".join(_role_label(who, role) for role in eligible)
    facts = [f"- {who['name']} ({who['transport']}): {roles or 'no role'}."]
    for mode, label in (("automatic", "Automatic"), ("handoff", "By handoff"), ("unavailable", "Lacks")):
        names = [name for name in CAPABILITIES if who["capabilities"][name] == mode]
        if names:
            facts.append(f"{label}: {', '.join(names).replace('_', ' ')}.")
    return " ".join(facts)


def _role_label(who: BriefParticipant, role: str) -> str:
    """Return a role's name with its limits, such as "reviewer (advisory)"."""
    if role == "builder" and who["only_bounded_work"]:
        return "builder (bounded work only)"
    if role == "reviewer" and who["merge_authority"]:
        return "reviewer (merge authority)"
    if who["roles"][role]["code"] == "advisory":
        return f"{role} (advisory)"
    return role
