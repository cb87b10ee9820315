"""Stop in one coding agent and carry on in another, with the whole conversation.

The names in `__all__` are the whole public API. Each is imported when it is first used.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from segue.commands.demo import demo
    from segue.commands.doctor import doctor
    from segue.commands.init import init
    from segue.commands.install import install, uninstall
    from segue.commands.next_step import next_step
    from segue.commands.starting import session_start
    from segue.commands.status import status
    from segue.commands.survey import survey
    from segue.context.attaching import context_attach
    from segue.context.connecting import context_connect, context_disconnect
    from segue.context.delivering import context_deliver, context_feedback
    from segue.context.preparing import context_fetch, context_prepare
    from segue.context.readiness import context_doctor
    from segue.context.sessions import context_status
    from segue.conversation.fidelity import Fidelity
    from segue.conversation.model import Conversation, Message
    from segue.conversation.overview import Overview
    from segue.conversation.render import render
    from segue.conversation.transcript import transcript
    from segue.core.errors import SegueError
    from segue.guard.judge import check_command
    from segue.history.archive.pulling import archive_list, archive_pull
    from segue.history.archive.pushing import archive_push
    from segue.history.archive.restoring import archive_restore
    from segue.history.archive.setup import archive_init
    from segue.history.archive.teamai import archive_import
    from segue.history.batch import copy_all
    from segue.history.carry import carry
    from segue.history.copying import Copy, copy
    from segue.history.index.state import index_state
    from segue.history.inventory import list_tools
    from segue.history.listing import list_conversations
    from segue.history.reading import read
    from segue.history.rollback import rollback
    from segue.history.searching import Hit, search
    from segue.mail.mailbox import inbox, send
    from segue.mail.snapshots import list_snapshots, restore_snapshot
    from segue.remote.collecting import remote_collect, remote_result
    from segue.remote.dispatching import remote_dispatch
    from segue.remote.observing import remote_status
    from segue.remote.requests import remote_cancel, remote_message
    from segue.remote.simulating import remote_simulate
    from segue.session.handoff import checkpoint
    from segue.session.learnings import learn_add, learn_confirm, learn_contradict, learn_list
    from segue.session.lease import lease_release, lease_renew, lease_show
    from segue.session.showing import session_show
    from segue.tracker.queue import tracker_queue
    from segue.tracker.updating import tracker_mutate, tracker_pr_sync
    from segue.work.checking.gate import gate
    from segue.work.checking.review import review
    from segue.work.closing.close import close
    from segue.work.discovery.discover import discover
    from segue.work.plan import plan_check
    from segue.work.pulls.merge_check import merge_check
    from segue.work.pulls.posting import review_pull
    from segue.work.requirements import plan_issues
    from segue.work.running.claims import task_claim, task_done, task_release
    from segue.work.running.outcome import run_status, stop_run
    from segue.work.running.start import go, run
    from segue.work.skeleton import plan_new
    from segue.work.stats import stats

_MODULES = {
    "Conversation": "conversation.model",
    "Copy": "history.copying",
    "Fidelity": "conversation.fidelity",
    "Hit": "history.searching",
    "Message": "conversation.model",
    "Overview": "conversation.overview",
    "SegueError": "core.errors",
    "archive_import": "history.archive.teamai",
    "archive_init": "history.archive.setup",
    "archive_list": "history.archive.pulling",
    "archive_pull": "history.archive.pulling",
    "archive_push": "history.archive.pushing",
    "archive_restore": "history.archive.restoring",
    "carry": "history.carry",
    "check_command": "guard.judge",
    "checkpoint": "session.handoff",
    "close": "work.closing.close",
    "context_attach": "context.attaching",
    "context_connect": "context.connecting",
    "context_deliver": "context.delivering",
    "context_disconnect": "context.connecting",
    "context_doctor": "context.readiness",
    "context_feedback": "context.delivering",
    "context_fetch": "context.preparing",
    "context_prepare": "context.preparing",
    "context_status": "context.sessions",
    "copy": "history.copying",
    "copy_all": "history.batch",
    "demo": "commands.demo",
    "discover": "work.discovery.discover",
    "doctor": "commands.doctor",
    "gate": "work.checking.gate",
    "go": "work.running.start",
    "inbox": "mail.mailbox",
    "index_state": "history.index.state",
    "init": "commands.init",
    "install": "commands.install",
    "learn_add": "session.learnings",
    "learn_confirm": "session.learnings",
    "learn_contradict": "session.learnings",
    "learn_list": "session.learnings",
    "lease_release": "session.lease",
    "lease_renew": "session.lease",
    "lease_show": "session.lease",
    "list_conversations": "history.listing",
    "list_snapshots": "mail.snapshots",
    "list_tools": "history.inventory",
    "merge_check": "work.pulls.merge_check",
    "next_step": "commands.next_step",
    "plan_check": "work.plan",
    "plan_issues": "work.requirements",
    "plan_new": "work.skeleton",
    "read": "history.reading",
    "remote_cancel": "remote.requests",
    "remote_collect": "remote.collecting",
    "remote_dispatch": "remote.dispatching",
    "remote_message": "remote.requests",
    "remote_result": "remote.collecting",
    "remote_simulate": "remote.simulating",
    "remote_status": "remote.observing",
    "render": "conversation.render",
    "restore_snapshot": "mail.snapshots",
    "review": "work.checking.review",
    "review_pull": "work.pulls.posting",
    "rollback": "history.rollback",
    "run": "work.running.start",
    "run_status": "work.running.outcome",
    "search": "history.searching",
    "send": "mail.mailbox",
    "session_show": "session.showing",
    "session_start": "commands.starting",
    "stats": "work.stats",
    "status": "commands.status",
    "stop_run": "work.running.outcome",
    "survey": "commands.survey",
    "task_claim": "work.running.claims",
    "task_done": "work.running.claims",
    "task_release": "work.running.claims",
    "tracker_mutate": "tracker.updating",
    "tracker_pr_sync": "tracker.updating",
    "tracker_queue": "tracker.queue",
    "transcript": "conversation.transcript",
    "uninstall": "commands.install",
}
__all__ = [
    "Conversation",
    "Copy",
    "Fidelity",
    "Hit",
    "Message",
    "Overview",
    "SegueError",
    "archive_import",
    "archive_init",
    "archive_list",
    "archive_pull",
    "archive_push",
    "archive_restore",
    "carry",
    "check_command",
    "checkpoint",
    "close",
    "context_attach",
    "context_connect",
    "context_deliver",
    "context_disconnect",
    "context_doctor",
    "context_feedback",
    "context_fetch",
    "context_prepare",
    "context_status",
    "copy",
    "copy_all",
    "demo",
    "discover",
    "doctor",
    "gate",
    "go",
    "inbox",
    "index_state",
    "init",
    "install",
    "learn_add",
    "learn_confirm",
    "learn_contradict",
    "learn_list",
    "lease_release",
    "lease_renew",
    "lease_show",
    "list_conversations",
    "list_snapshots",
    "list_tools",
    "merge_check",
    "next_step",
    "plan_check",
    "plan_issues",
    "plan_new",
    "read",
    "remote_cancel",
    "remote_collect",
    "remote_dispatch",
    "remote_message",
    "remote_result",
    "remote_simulate",
    "remote_status",
    "render",
    "restore_snapshot",
    "review",
    "review_pull",
    "rollback",
    "run",
    "run_status",
    "search",
    "send",
    "session_show",
    "session_start",
    "stats",
    "status",
    "stop_run",
    "survey",
    "task_claim",
    "task_done",
    "task_release",
    "tracker_mutate",
    "tracker_pr_sync",
    "tracker_queue",
    "transcript",
    "uninstall",
]


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'segue' has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f"segue.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
