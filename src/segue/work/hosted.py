"""A hosted agent as a task's builder. Its branch is fetched, and checked like any builder's edits."""

import hashlib
import time
from datetime import UTC, datetime

from segue.core.errors import SegueError
from segue.core.git import GitError, ask, git, identity
from segue.core.http import ServiceError
from segue.remote.collecting import latest_result
from segue.remote.dispatching import remote_dispatch
from segue.remote.observing import remote_status
from segue.remote.provider import JobResult
from segue.remote.providers import PROVIDERS, require_ready
from segue.remote.record import exists
from segue.remote.requests import remote_message
from segue.session.participants import participant_named
from segue.work.building import informed, opening
from segue.work.leaks import require_no_secrets
from segue.work.plan import Task
from segue.work.preparing import restore_and_warn
from segue.work.site import Site, Stopped, Waiting
from segue.work.state import Progress, Step
from segue.work.worktree import Worktree, commit_of, is_ancestor

POLL_SECONDS, GIT_SECONDS = 10.0, 600


def provider_of(task: Task) -> str | None:
    """Only a task that names a hosted builder gets one. It costs money, so no failover leads there."""
    return next((name for name, each in PROVIDERS.items() if task.builder and each.participant == task.builder), None)


class Hosted:
    def __init__(self, site: Site, progress: Progress, worktree: Worktree) -> None:
        self.site, self.progress, self.worktree, self.root = site, progress, worktree, site.copy.root
        self.who, self.provider = participant_named(progress.task.builder or ""), provider_of(progress.task) or ""
        self.alias = progress.job = progress.job or f"{site.run.name_of(progress)}-{progress.base[:7]}"
        self.branch = f"segue/{self.alias}"

    def finish(self) -> str:
        """The job's summary. The worktree then has the files of its branch."""
        progress = self.progress
        try:
            self._tell()
            progress.writers = list(dict.fromkeys([*progress.writers, self.who.product]))
            progress.steps.append(step := Step("builder", self.who.name, datetime.now(UTC)))
            self.site.save()
            try:
                self._take(result := self._await())
                step.outcome = "finished"
            finally:
                step.outcome = step.outcome or "stopped"
                step.seconds = round((datetime.now(UTC) - step.started_at).total_seconds(), 1)
        except ServiceError as error:
            raise Waiting(f"{error.message} {error.hint}") from None
        return result.summary

    def _tell(self) -> None:
        """Dispatch the task, or send the round's feedback. A turn's key is saved, so nothing is said twice."""
        progress, cwd = self.progress, self.root
        turns = sum(step.tool == self.who.name and step.outcome == "finished" for step in progress.steps)
        key = f"turn-{turns}-{hashlib.sha256(progress.feedback.encode()).hexdigest()[:12]}"
        if (is_known := exists(self.alias)) and progress.job_told == key:
            return
        if not self.site.call.apply:
            what = (
                "be sent a message" if is_known else f"be given a job of up to {self.site.settings.max_acu_limit} ACUs"
            )
            raise Waiting(f"For {progress.task.id}, {self.who.label} would {what}, which costs money. Add --apply.")
        require_ready(self.provider, repo := self._repo(), cwd)
        start = progress.base if is_known else progress.head
        parts = [*([] if is_known else [opening(self.site, progress.task, is_remote=True)]), progress.feedback]
        parts += [*informed(self.site, progress, self.who.product), self._directions(start)]
        text = "\n\n".join(filter(None, parts))
        if is_known:
            try:
                remote_message(self.alias, request=key, text=text, provider=self.provider, apply=True, cwd=cwd)
            except SegueError as error:
                if error.code != "request_changed":  # it was sent before a kill, in other fences
                    raise
        progress.job_told = key
        self.site.save()
        if not is_known:
            budget = self.site.settings.max_acu_limit
            remote_dispatch(
                self.alias, repo=repo, text=text, max_acu_limit=budget, provider=self.provider, apply=True, cwd=cwd
            )

    def _directions(self, start: str) -> str:
        """The job can start only from a commit that the origin has, so this pushes it."""
        require_no_secrets(self.root, [start], None, "pushed")
        git(
            self.root,
            "push",
            "--quiet",
            "--no-follow-tags",
            "origin",
            f"{start}:refs/heads/{(name := f'{self.branch}-from-{start[:7]}')}",
            timeout=GIT_SECONDS,
        )
        return (
            f"Commit your work on the branch {self.branch}, and push it. It must contain the commit {start}, "
            f"which is on the branch {name}. Open no pull request, and push to no other branch."
        )

    def _await(self) -> JobResult:
        while True:
            job = remote_status(self.alias)
            if job.state == "complete" and (result := latest_result(self.alias)):
                return result
            how = f"The job {self.alias} is {job.state.replace('_', ' ')}. {job.advice}"
            if job.state in ("failed", "terminated", "archived"):
                raise SegueError("blocked", f"{how} Name another builder, or give the task a new id.")
            if job.state not in ("starting", "running", "complete"):
                raise Waiting(how)
            deadline = time.monotonic() + POLL_SECONDS
            while time.monotonic() < deadline:
                if self.site.why_stopped:
                    self.site.warn(
                        f"The job goes on. To end it: segue remote cancel {self.alias} --request end --apply"
                    )
                    raise Stopped
                time.sleep(min(0.2, POLL_SECONDS))

    def _take(self, result: JobResult) -> None:
        """Only the branch that it was told of is fetched, whatever its result names."""
        restore_and_warn(self.site, self.worktree, self.progress.head)
        if not self.progress.task.scope:
            return
        ref, again = f"refs/segue/jobs/{self.alias}", f"Tell it so with segue remote message {self.alias}."
        try:
            spec = f"+refs/heads/{self.branch}:{ref}"
            git(
                self.root, "fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "origin", spec, timeout=GIT_SECONDS
            )
        except GitError as error:
            raise Waiting(
                f"Cannot fetch {self.branch}: {error.message.rstrip('.')}. If it was not pushed: {again}"
            ) from None
        head = commit_of(self.root, ref) or ""
        if result.head not in (None, head):
            raise Waiting(f"{self.branch} is not at the commit that the job reported. {again}")
        if not is_ancestor(self.root, self.progress.base, head):
            raise Waiting(f"{self.branch} does not contain {self.progress.base}. {again}")
        self.worktree.git("read-tree", "--reset", "-u", head)

    def _repo(self) -> str:
        if not (url := ask(self.root, "config", "--get", "remote.origin.url")):
            raise SegueError("invalid_workspace", f"{self.who.label} needs an origin to work in.", "Add that remote.")
        return identity(url, keep_case=True).partition("/")[2]
