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
    from segue.work.running.outcome import Run

READ_ONLY = ("next", "status", "plan_check", "stats")
WRITING = ("session_start", "plan_new", "learn")
REACHING = ("survey", "go", "task", "close", "review", "merge_check", "discover", "plan_issues", "tracker", "context")

SessionId = Annotated[str | None, Field(description="From the brief, or from next")]
Apply = Annotated[bool, Field(description="Do it. Without this, it is only shown")]
Type = Literal["housekeeping", "feature", "deep"]
Ids = tuple[str, ...]


class Loop:
    """A server's environment does not tell it the conversation, so it remembers the session that it started."""

    def __init__(self, tool: str | None) -> None:
        self._tool, self._started = tool, dict[WorkCopy, str]()

    def session_start(
        self,
        type: Type | None = None,
        work_item: str | None = None,
        host: str | None = None,
        carry_on: bool = False,
        cwd: Folder = None,
    ) -> object:
        """Take the lease of this working copy, and get the brief to work by. carry_on takes over unclosed work."""
        host = host or self._tool
        brief = segue.session_start(type=type, work_item=work_item, host=host, carry_on=carry_on, cwd=cwd)
        self._started[WorkCopy.at(cwd)] = brief["session_id"]
        return {name: brief[name] for name in ("session_id", "text", "expires_at")}

    def survey(self, run_gate: bool = True, cwd: Folder = None) -> object:
        """Where the repository stands: git, issues, pull requests, CI, tests, plans, mail and learnings."""
        return segue.survey(run_gate=run_gate, agent=agent_name(None, self._tool), cwd=cwd)

    def next(self, cwd: Folder = None) -> object:
        """The session's one next step. Its command is also a tool of this server."""
        return segue.next_step(cwd=cwd)

    def plan_new(self, type: Type | None = None, replace: bool = False, cwd: Folder = None) -> object:
        """Write a plan's skeleton, for you to fill in."""
        return segue.plan_new(type, replace=replace, cwd=cwd)

    def plan_check(self, plan: str | None = None, cwd: Folder = None) -> object:
        """Check a plan, and give its waves."""
        return {"waves": [[task.id for task in wave] for wave in segue.plan_check(plan, cwd=cwd).waves]}

    def plan_issues(self, file: str, apply: Apply = False, cwd: Folder = None) -> object:
        """File each ### heading under a Markdown file's ## Issues, once."""
        return segue.plan_issues(file, apply=apply, cwd=cwd)

    def go(
        self,
        plan: str | None = None,
        session_id: SessionId = None,
        stop: bool = False,
        apply: Annotated[bool, Field(description="Let a hosted builder be given work, which costs money")] = False,
        cwd: Folder = None,
    ) -> object:
        """Start or take up the plan's run in the background, or stop it. Follow it with status."""
        if stop:
            return _brief(segue.stop_run(cwd=cwd))
        return _brief(segue.go(plan, detach=True, session_id=self._session(session_id, cwd), apply=apply, cwd=cwd))

    def status(self, wait: Annotated[float, Field(ge=0, le=600)] = 50, cwd: Folder = None) -> object:
        """The latest run, once it has ended or after wait seconds."""
        return (run := segue.run_status(wait=True, timeout=wait, cwd=cwd)) and _brief(run)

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
        message: Annotated[str | None, Field(description="For uncommitted work: type(scope): summary")] = None,
        solves: Ids = (),
        include: Ids = (),
        allow_secrets: Annotated[bool, Field(description="Only if the user says that a find is none")] = False,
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
            list[dict[str, Any]] | None, Field(description="Your findings: file, line, severity, title")
        ] = None,
        dismiss: Ids = (),
        confirm: Ids = (),
        apply: Apply = False,
        cwd: Folder = None,
    ) -> object:
        """Probe for forgotten TODOs, leftovers, secrets and stale things. Confirmed findings become issues."""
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
        """Keep what later builders should know. add takes type, subject and insight; confirm and contradict an id."""
        if action == "add":
            return segue.learn_add(type, subject, insight, cwd=cwd)
        if action == "list":
            return segue.learn_list(cwd=cwd)[:30]
        if not id:
            raise SegueError("usage", "No id was given.", "List the learnings to find it.")
        return (segue.learn_confirm if action == "confirm" else segue.learn_contradict)(id, cwd=cwd)

    def stats(self, cwd: Folder = None) -> object:
        """Sessions, tasks, first-time gate passes, failovers and tokens, for each tool."""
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
        """Jira: list the queue; claim, move or comment on the issue key; or link a pull request to it."""
        if action == "queue":
            return segue.tracker_queue(30, cwd=cwd)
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
        """The work item's private context: its stage; fetch it for go and review; or bind it to a pull request."""
        session = self._session(None, cwd)
        if action == "prepare":
            return segue.context_prepare(session, refresh=refresh, cwd=cwd)
        if action == "attach":
            return segue.context_attach(pr, session, unavailable=unavailable, apply=apply, cwd=cwd)
        return segue.context_status(session, cwd=cwd)

    def _session(self, given: str | None, cwd: Folder) -> str | None:
        started = self._started.get(workcopy := WorkCopy.at(cwd).owner())
        return given or (started if started == segue.lease_show(cwd=workcopy.root).session_id else None)


def _brief(run: "Run") -> object:
    room = PAGE // len(run.tasks)

    def told(*texts: str | None) -> str:
        return "\n".join(filter(None, texts))[:room]

    tasks = [
        {
            "id": it.id,
            "stage": it.stage,
            "detail": told(
                it.reason, it.verdict and it.verdict.text(), it.gate and it.gate.failures()[-room // 2 :], it.answer
            ),
        }
        for it in run.tasks
    ]
    return run._asdict() | {"tasks": tasks}
