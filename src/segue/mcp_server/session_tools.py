"""A session's steps as tools, for a host whose sandbox has no network and no writable `.git`.

They go through the public API, which loads lazily, since some hosts do not wait for a server that is slow to start.
"""

from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field

import segue
from segue.core.errors import SegueError
from segue.core.workcopy import WorkCopy
from segue.mail.names import agent_name
from segue.mcp_server.tools import PAGE, Folder

if TYPE_CHECKING:
    from segue.work.running.outcome import Run, TaskResult

READ_ONLY = ("next", "status", "plan_check", "stats")
WRITING = ("session_start", "plan_new", "learn")
# These run the repository's own commands, or contact a service.
REACHING = ("survey", "go", "task", "close", "review", "merge_check", "discover", "plan_issues", "tracker", "context")

MAX_LISTED = 30

SessionId = Annotated[str | None, Field(description="The session's id, as given by session_start or next")]
Apply = Annotated[bool, Field(description="Make the changes. Without this, you get only a preview")]
AllowSecrets = Annotated[
    bool,
    Field(description="Continue despite a suspected secret. Set this only if the user confirms it is a false positive"),
]
Type = Literal["housekeeping", "feature", "deep"]
Ids = tuple[str, ...]


class SessionTools:
    """A session's steps, for one host. Each public method is an MCP tool of the same name."""

    def __init__(self, tool: str | None) -> None:
        self._tool = tool
        # A server's environment does not name the conversation, so the server remembers the sessions that it started.
        self._started: dict[WorkCopy, str] = {}

    def session_start(
        self,
        type: Type | None = None,
        work_item: str | None = None,
        host: str | None = None,
        carry_on: bool = False,
        cwd: Folder = None,
    ) -> object:
        """Start a session: take the lease and get your brief. Set carry_on to adopt an unclosed session's work."""
        host = host or self._tool
        brief = segue.session_start(type=type, work_item=work_item, host=host, carry_on=carry_on, cwd=cwd)
        self._started[WorkCopy.at(cwd)] = brief["session_id"]
        return {name: brief[name] for name in ("session_id", "text", "expires_at")}

    def survey(self, run_gate: bool = True, cwd: Folder = None) -> object:
        """Report on the repository: git, issues, pull requests, CI, tests, plans, mail and learnings."""
        return segue.survey(run_gate=run_gate, agent=agent_name(None, self._tool), cwd=cwd)

    def next(self, cwd: Folder = None) -> object:
        """Get the session's next step. The command that it names is also a tool of this server."""
        return segue.next_step(cwd=cwd)

    def plan_new(self, type: Type | None = None, replace: bool = False, cwd: Folder = None) -> object:
        """Write a plan's skeleton, for you to fill in."""
        return segue.plan_new(type, replace=replace, cwd=cwd)

    def plan_check(self, plan: str | None = None, cwd: Folder = None) -> object:
        """Check a plan, and list its waves: the groups of tasks that can run together."""
        return {"waves": [[task.id for task in wave] for wave in segue.plan_check(plan, cwd=cwd).waves]}

    def plan_issues(self, file: str, apply: Apply = False, cwd: Folder = None) -> object:
        """File one issue for each ### heading under a Markdown file's ## Issues. Nothing is filed twice."""
        return segue.plan_issues(file, apply=apply, cwd=cwd)

    def go(
        self,
        plan: str | None = None,
        session_id: SessionId = None,
        stop: bool = False,
        apply: Annotated[bool, Field(description="Allow work to go to a hosted builder, which costs money")] = False,
        cwd: Folder = None,
        note: Annotated[str | None, Field(description="The answer to a builder's question")] = None,
        task: str | None = None,
    ) -> object:
        """Start or resume the plan's run in the background, or stop it. Follow the run with status."""
        if stop:
            return _run_summary(segue.stop_run(cwd=cwd))
        session = self._session(session_id, cwd)
        run = segue.go(plan, detach=True, session_id=session, apply=apply, note=note, task=task, cwd=cwd)
        return _run_summary(run)

    def status(self, wait: Annotated[float, Field(ge=0, le=600)] = 50, cwd: Folder = None) -> object:
        """Report the latest run. First wait for it to end, for at most wait seconds."""
        run = segue.run_status(wait=True, timeout=wait, cwd=cwd)
        return _run_summary(run) if run else None

    def task(
        self,
        action: Literal["claim", "done", "release"],
        id: str,
        note: str = "",
        session_id: SessionId = None,
        cwd: Folder = None,
    ) -> object:
        """Do a task yourself: claim it, edit only in its worktree, then report it done, with a note."""
        session = self._session(session_id, cwd)
        if action == "claim":
            return segue.task_claim(id, agent=self._tool, session_id=session, cwd=cwd)
        if action == "done":
            return segue.task_done(id, note, agent=self._tool, session_id=session, cwd=cwd)
        return segue.task_release(id, session_id=session, cwd=cwd)

    def close(
        self,
        session_id: SessionId = None,
        apply: Apply = False,
        message: Annotated[
            str | None, Field(description="The commit message for uncommitted work, as type(scope): summary")
        ] = None,
        solves: Ids = (),
        include: Ids = (),
        allow_secrets: AllowSecrets = False,
        cwd: Folder = None,
    ) -> object:
        """Run the gate, commit, push, open the pull request, update the issues and release the lease."""
        return segue.close(
            self._session(session_id, cwd),
            apply=apply,
            message=message,
            solves=solves,
            include=include,
            allow_secrets=allow_secrets,
            cwd=cwd,
        )

    def review(self, pr: int, apply: Apply = False, cwd: Folder = None) -> object:
        """Have another agent review a pull request's head, and post the verdict once."""
        return segue.review_pull(pr, host=self._tool, apply=apply, cwd=cwd)

    def merge_check(self, pr: int, apply: Apply = False, cwd: Folder = None) -> object:
        """Decide whether a pull request has the verdicts that it needs, and set its commit status."""
        return segue.merge_check(pr, apply=apply, cwd=cwd)

    def discover(
        self,
        scope: str | None = None,
        since: str | None = None,
        add: Annotated[
            list[dict[str, Any]] | None,
            Field(description="Findings of your own to record, each with file, line, severity, title"),
        ] = None,
        dismiss: Ids = (),
        confirm: Ids = (),
        apply: Apply = False,
        cwd: Folder = None,
    ) -> object:
        """Find forgotten TODOs, debug code, secrets and stale work. Confirmed findings become issues."""
        return segue.discover(scope, since=since, add=add, dismiss=dismiss, confirm=confirm, apply=apply, cwd=cwd)

    def learn(
        self,
        action: Literal["add", "confirm", "contradict", "list"],
        id: str = "",
        type: str = "",
        subject: str = "",
        insight: str = "",
        cwd: Folder = None,
    ) -> object:
        """Record lessons for later builders. add needs type, subject and insight; confirm and contradict need id."""
        if action == "add":
            return segue.learn_add(type, subject, insight, cwd=cwd)
        if action == "list":
            return segue.learn_list(cwd=cwd)[:MAX_LISTED]
        if not id:
            raise SegueError("usage", "No id was given.", "List the learnings to find it.")
        if action == "confirm":
            return segue.learn_confirm(id, cwd=cwd)
        return segue.learn_contradict(id, cwd=cwd)

    def stats(self, cwd: Folder = None) -> object:
        """Count sessions, tasks, first-time gate passes, failovers and tokens, for each tool."""
        return segue.stats(cwd=cwd)

    def tracker(
        self,
        action: Literal["queue", "mutate", "pr_sync"],
        key: str = "",
        claim: bool = False,
        milestone: Literal["in_progress", "ready_for_review"] | None = None,
        comment: str | None = None,
        pr: int | None = None,
        apply: Apply = False,
        cwd: Folder = None,
    ) -> object:
        """Use Jira. queue lists issues; mutate claims, moves or comments on one; pr_sync links a pull request."""
        if action == "queue":
            return segue.tracker_queue(MAX_LISTED, cwd=cwd)
        if action == "mutate":
            return segue.tracker_mutate(key, claim=claim, transition=milestone, comment=comment, apply=apply, cwd=cwd)
        return segue.tracker_pr_sync(key, pr, milestone=milestone, apply=apply, cwd=cwd)

    def context(
        self,
        action: Literal["status", "prepare", "attach"],
        refresh: bool = False,
        pr: int = 0,
        unavailable: bool = False,
        apply: Apply = False,
        cwd: Folder = None,
    ) -> object:
        """Use the work item's private context: see its status, prepare (fetch) it, or attach it to a pull request."""
        session = self._session(None, cwd)
        if action == "prepare":
            return segue.context_prepare(session, refresh=refresh, cwd=cwd)
        if action == "attach":
            return segue.context_attach(pr, session, unavailable=unavailable, apply=apply, cwd=cwd)
        return segue.context_status(session, cwd=cwd)

    def _session(self, given: str | None, cwd: Folder) -> str | None:
        """Return the given session, or else the one that this server started, if that one still holds the lease."""
        workcopy = WorkCopy.at(cwd).owner()
        if given:
            return given
        started = self._started.get(workcopy)
        holder = segue.lease_show(cwd=workcopy.root).session_id
        return started if started == holder else None


def _run_summary(run: "Run") -> object:
    """Return a run with each task shortened, so that all the tasks fit in one answer."""
    room = PAGE // len(run.tasks)
    tasks = [{"id": task.id, "stage": task.stage, "detail": _task_detail(task, room)} for task in run.tasks]
    return run._asdict() | {"tasks": tasks}


def _task_detail(task: "TaskResult", room: int) -> str:
    """Describe a task in at most `room` characters, of which the end of the gate's output gets at most half."""
    parts = [task.reason]
    if task.verdict:
        parts.append(task.verdict.text())
    if task.gate:
        parts.append(task.gate.failures()[-room // 2 :])
    parts.append(task.answer)
    return "\n".join(part for part in parts if part)[:room]
