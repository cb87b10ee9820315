"""Stop in one coding agent and carry on in another, with the whole conversation.

The names in `__all__` are the whole public API. To add a name, import it below and list it in `__all__`.

The imports below never run, because loading all of Segue would slow down every hook and search. Type checkers read
them, and `__getattr__` reads them too, to import each name when it is first used.
"""

TYPE_CHECKING = False  # not imported from typing, which is slow to load
if TYPE_CHECKING:
    from segue.board.server import serve_board
    from segue.commands.ci_workflow import CiWorkflow, init_ci
    from segue.commands.demo import DemoStep, demo
    from segue.commands.doctor import Diagnosis, doctor
    from segue.commands.init import Initialized as InitResult
    from segue.commands.init import init
    from segue.commands.install import Installation, install, uninstall
    from segue.commands.next_step import NextStep, next_step
    from segue.commands.self_test.outcome import ToolTest
    from segue.commands.self_test.run import SelfTest, selftest
    from segue.commands.starting import session_start
    from segue.commands.status import Status as ProjectStatus
    from segue.commands.status import status
    from segue.commands.status_line import StatusLineChange, install_status_line, save_status, uninstall_status_line
    from segue.commands.survey import Survey, survey
    from segue.context.attaching import Attached as ContextAttachment
    from segue.context.attaching import context_attach
    from segue.context.connecting import Connected as ContextConnection
    from segue.context.connecting import Disconnected as ContextDisconnection
    from segue.context.connecting import context_connect, context_disconnect
    from segue.context.delivering import Delivered as ContextDelivery
    from segue.context.delivering import context_deliver, context_feedback
    from segue.context.preparing import Prepared as ContextPreparation
    from segue.context.preparing import context_fetch, context_prepare
    from segue.context.readiness import Readiness as ContextReadiness
    from segue.context.readiness import context_doctor
    from segue.context.sessions import Status as ContextStatus
    from segue.context.sessions import context_status
    from segue.conversation.excerpts import Excerpt, find_text, outline
    from segue.conversation.fidelity import Fidelity
    from segue.conversation.model import Conversation, Message
    from segue.conversation.overview import Overview, Source
    from segue.conversation.render import render
    from segue.conversation.transcript import TranscriptEntry, transcript
    from segue.core.errors import ErrorCode, SegueError
    from segue.guard.judge import check_command
    from segue.history.archive.auto.control import (
        AutoArchive,
        archive_auto,
        archive_auto_off,
        archive_auto_on,
        archive_auto_run,
    )
    from segue.history.archive.pulling import Archived as ArchivedConversation
    from segue.history.archive.pulling import archive_list, archive_pull
    from segue.history.archive.pushing import Push as ArchivePush
    from segue.history.archive.pushing import archive_push
    from segue.history.archive.restoring import archive_restore
    from segue.history.archive.setup import ArchiveInfo, archive_init
    from segue.history.archive.teamai import archive_import
    from segue.history.archive.unpacking import Changes as ArchiveChanges
    from segue.history.batch import Batch as CopyBatch
    from segue.history.batch import copy_all
    from segue.history.blame.commits import CommitBlame, CommitRange, blame_commit
    from segue.history.blame.credits import Credit
    from segue.history.blame.lines import Blame, BlameRun, blame
    from segue.history.blame.trace import agent_trace
    from segue.history.carry import carry, repair
    from segue.history.choosing import Question
    from segue.history.copying import Copy, copy
    from segue.history.handover import HandoverNote, handover_note
    from segue.history.index.state import IndexState, index_state
    from segue.history.inventory import ToolInfo, list_tools
    from segue.history.listing import Listing as ConversationListing
    from segue.history.listing import list_conversations
    from segue.history.moves.moved import ProjectMove, moved
    from segue.history.reading import read
    from segue.history.rollback import Removed as RemovedCopy
    from segue.history.rollback import rollback
    from segue.history.searching import Correction, Hit, Hits, search
    from segue.history.team.publishing import archive_publish
    from segue.history.team.searching import search_team
    from segue.history.threads.prune import PrunedCopy, Pruning, prune
    from segue.history.threads.visiting import Resumption, read_thread, resume
    from segue.history.usage.conversation_cost import ConversationCost, conversation_cost
    from segue.history.usage.quota import Quota, quota
    from segue.history.usage.report import UsageReport, UsageRow, usage
    from segue.live.handover import Switch
    from segue.live.open_agent import OpenResult, open_agent
    from segue.mail.checkpoints import Checkpoint
    from segue.mail.mailbox import Letter, inbox, send
    from segue.mail.snapshots import Restored as RestoredSnapshot
    from segue.mail.snapshots import Snapshot, list_snapshots, restore_snapshot
    from segue.remote.jobs import remote_collect, remote_dispatch, remote_result, remote_simulate, remote_status
    from segue.remote.provider import JobResult
    from segue.remote.requests import remote_cancel, remote_message
    from segue.remote.status import JobStatus
    from segue.session.brief_format import Brief
    from segue.session.handoff import checkpoint
    from segue.session.learnings import Learning, learn_add, learn_confirm, learn_contradict, learn_list
    from segue.session.lease import LeaseState, lease_release, lease_renew, lease_show
    from segue.session.showing import session_show
    from segue.tools.quota import QuotaReading
    from segue.tracker.applying import TrackerUpdate
    from segue.tracker.queue import Queue as TrackerQueue
    from segue.tracker.queue import tracker_queue
    from segue.tracker.updating import tracker_mutate, tracker_pr_sync
    from segue.work.checking.gate import Gate as GateResult
    from segue.work.checking.gate import gate
    from segue.work.checking.review import review
    from segue.work.checking.verdicts import Verdict
    from segue.work.closing.close import close
    from segue.work.closing.result import Closing as CloseResult
    from segue.work.discovery.discover import Discovery, discover
    from segue.work.plan import Plan, Task, plan_check
    from segue.work.pulls.merge_check import MergeCheck, merge_check
    from segue.work.pulls.posting import PullReview, review_pull
    from segue.work.requirements import PlannedIssues, plan_issues
    from segue.work.running.claims import Claim as TaskClaim
    from segue.work.running.claims import task_claim, task_done, task_release
    from segue.work.running.drop import DroppedRun, drop_run
    from segue.work.running.feed import FeedEntry
    from segue.work.running.outcome import Run, TaskResult, run_status, stop_run
    from segue.work.running.saved_runs import (
        OpenedTask,
        RunSummary,
        follow_run,
        list_runs,
        open_task,
        run_feed,
        show_run,
    )
    from segue.work.running.start import go, run
    from segue.work.skeleton import Skeleton as PlanSkeleton
    from segue.work.skeleton import plan_new
    from segue.work.stats import Stats, stats

__all__ = [
    "ArchiveChanges",
    "ArchiveInfo",
    "ArchivePush",
    "ArchivedConversation",
    "AutoArchive",
    "Blame",
    "BlameRun",
    "Brief",
    "Checkpoint",
    "CiWorkflow",
    "CloseResult",
    "CommitBlame",
    "CommitRange",
    "ContextAttachment",
    "ContextConnection",
    "ContextDelivery",
    "ContextDisconnection",
    "ContextPreparation",
    "ContextReadiness",
    "ContextStatus",
    "Conversation",
    "ConversationCost",
    "ConversationListing",
    "Copy",
    "CopyBatch",
    "Correction",
    "Credit",
    "DemoStep",
    "Diagnosis",
    "Discovery",
    "DroppedRun",
    "ErrorCode",
    "Excerpt",
    "FeedEntry",
    "Fidelity",
    "GateResult",
    "HandoverNote",
    "Hit",
    "Hits",
    "IndexState",
    "InitResult",
    "Installation",
    "JobResult",
    "JobStatus",
    "Learning",
    "LeaseState",
    "Letter",
    "MergeCheck",
    "Message",
    "NextStep",
    "OpenResult",
    "OpenedTask",
    "Overview",
    "Plan",
    "PlanSkeleton",
    "PlannedIssues",
    "ProjectMove",
    "ProjectStatus",
    "PrunedCopy",
    "Pruning",
    "PullReview",
    "Question",
    "Quota",
    "QuotaReading",
    "RemovedCopy",
    "RestoredSnapshot",
    "Resumption",
    "Run",
    "RunSummary",
    "SegueError",
    "SelfTest",
    "Snapshot",
    "Source",
    "Stats",
    "StatusLineChange",
    "Survey",
    "Switch",
    "Task",
    "TaskClaim",
    "TaskResult",
    "ToolInfo",
    "ToolTest",
    "TrackerQueue",
    "TrackerUpdate",
    "TranscriptEntry",
    "UsageReport",
    "UsageRow",
    "Verdict",
    "agent_trace",
    "archive_auto",
    "archive_auto_off",
    "archive_auto_on",
    "archive_auto_run",
    "archive_import",
    "archive_init",
    "archive_list",
    "archive_publish",
    "archive_pull",
    "archive_push",
    "archive_restore",
    "blame",
    "blame_commit",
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
    "conversation_cost",
    "copy",
    "copy_all",
    "demo",
    "discover",
    "doctor",
    "drop_run",
    "find_text",
    "follow_run",
    "gate",
    "go",
    "handover_note",
    "inbox",
    "index_state",
    "init",
    "init_ci",
    "install",
    "install_status_line",
    "learn_add",
    "learn_confirm",
    "learn_contradict",
    "learn_list",
    "lease_release",
    "lease_renew",
    "lease_show",
    "list_conversations",
    "list_runs",
    "list_snapshots",
    "list_tools",
    "merge_check",
    "moved",
    "next_step",
    "open_agent",
    "open_task",
    "outline",
    "plan_check",
    "plan_issues",
    "plan_new",
    "prune",
    "quota",
    "read",
    "read_thread",
    "remote_cancel",
    "remote_collect",
    "remote_dispatch",
    "remote_message",
    "remote_result",
    "remote_simulate",
    "remote_status",
    "render",
    "repair",
    "restore_snapshot",
    "resume",
    "review",
    "review_pull",
    "rollback",
    "run",
    "run_feed",
    "run_status",
    "save_status",
    "search",
    "search_team",
    "selftest",
    "send",
    "serve_board",
    "session_show",
    "session_start",
    "show_run",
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
    "uninstall_status_line",
    "usage",
]

# For each public name: the module that defines it, and its name in that module.
_origins: dict[str, tuple[str, str]] = {}


def __getattr__(name: str) -> object:
    """Import a public name from the module that defines it."""
    if name not in __all__:
        raise AttributeError(f"module 'segue' has no attribute {name!r}")
    from importlib import import_module

    if name not in _origins:
        _origins.update(_read_origins())
    module, original_name = _origins[name]
    return getattr(import_module(module), original_name)


def __dir__() -> list[str]:
    return __all__


def _read_origins() -> dict[str, tuple[str, str]]:
    """Read the imports at the top of this file, without running them."""
    import ast

    with open(__file__, encoding="utf-8") as file:
        tree = ast.parse(file.read())
    origins = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.module:
            for imported in node.names:
                origins[imported.asname or imported.name] = (node.module, imported.name)
    return origins
