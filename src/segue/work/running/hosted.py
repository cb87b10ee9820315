"""A hosted agent as a task's builder. Its branch is fetched, and checked like any builder's edits."""

import os
import time
from datetime import UTC, datetime

from segue.core.errors import SegueError
from segue.core.git import commit_of, fetch, git, identity, is_ancestor, push, try_git
from segue.core.http import ServiceError
from segue.remote.collecting import latest_result
from segue.remote.dispatching import remote_dispatch
from segue.remote.observing import remote_status
from segue.remote.provider import JobResult
from segue.remote.providers import PROVIDERS, require_ready
from segue.remote.record import exists
from segue.remote.requests import remote_message
from segue.remote.status import JobStatus
from segue.session.participants import participant_named
from segue.work.checking.leaks import require_no_secrets
from segue.work.plan import Task
from segue.work.running.failover import informed, opening
from segue.work.running.run_context import RunContext, Stopped, Waiting
from segue.work.running.state import Step, TaskProgress
from segue.work.running.worktree_setup import restore_and_warn
from segue.work.worktree import Worktree

POLL_SECONDS = 10.0
ANEW = "To go on without it, name another builder, or give the task a new id, which costs a new job."


class NotDelivered(Exception):
    """The job says that it is done, but its branch is not as it was told."""


def provider_of(task: Task) -> str | None:
    """Only a task that names a hosted builder gets one. It costs money, so no failover leads there."""
    return next((name for name, each in PROVIDERS.items() if task.builder and each.participant == task.builder), None)


class Hosted:
    def __init__(self, site: RunContext, progress: TaskProgress, worktree: Worktree) -> None:
        self.site, self.progress, self.worktree, self.root = site, progress, worktree, site.workcopy.root
        self.who, self.provider = participant_named(progress.task.builder or ""), provider_of(progress.task) or ""
        self.alias = progress.job or f"{site.run.name_of(progress)}-{os.urandom(3).hex()}"
        self.branch, self.key = f"segue/{self.alias}", f"feedback-{progress.feedbacks}"
        self.steps = [step for step in progress.steps if step.conversation == self.alias]

    def finish(self) -> str:
        """The job's summary. The worktree then has the files of its branch."""
        progress = self.progress
        try:
            self._tell()
            progress.writers = list(dict.fromkeys([*progress.writers, self.who.product]))
            progress.steps.append(step := Step("builder", self.who.name, datetime.now(UTC), conversation=self.alias))
            self.site.save()
            try:
                result, step.outcome = self._await(), "finished"
            finally:
                step.outcome = step.outcome or "stopped"
                step.seconds = round((datetime.now(UTC) - step.started_at).total_seconds(), 1)
        except ServiceError as error:
            raise Waiting(f"{error.message} {error.hint}") from None
        except SegueError as error:
            hint = ANEW if error.code == "job_ended" else error.hint or ""
            raise SegueError(error.code, f"{error.message} {hint}".strip()) from None
        self._take(result)
        return result.summary

    def _tell(self) -> None:
        """Dispatch the task, or send feedback that the job has not had. Each is numbered, so none is sent twice."""
        site, progress, is_known = self.site, self.progress, exists(self.alias)
        if self.steps and not is_known:
            raise SegueError("not_found", f"Segue's data folder has no record of the job {self.alias}.", ANEW)
        if is_known and progress.job_has == progress.feedbacks:
            return
        if not site.call.apply:
            what = "be sent a message" if is_known else f"be given a job of up to {site.settings.max_acu_limit} ACUs"
            how = "Once the user agrees to pay for that, run: segue go --apply"
            raise Waiting(f"For {progress.task.id}, {self.who.label} would {what}. {how}")
        if site.check_budget():
            site.warn(f"{self.who.label} reports no cost, so the cost budget does not limit it.")
        site.raise_if_stopped()
        require_ready(self.provider, repo := self._repo(), self.root)
        parts = [*([] if is_known else [opening(site, progress.task, is_remote=True)]), progress.feedback]
        parts += informed(site, progress, self.who.product)
        text = "\n\n".join(filter(None, [*parts, self._directions(progress.base if is_known else progress.head)]))
        if is_known:
            self._message(text)
        progress.job, progress.job_has = self.alias, progress.feedbacks
        site.save()
        if not is_known:
            limit, name = site.settings.max_acu_limit, self.provider
            remote_dispatch(
                self.alias, repo=repo, text=text, max_acu_limit=limit, provider=name, apply=True, cwd=self.root
            )

    def _message(self, text: str) -> None:
        try:
            remote_message(self.alias, request=self.key, text=text, provider=self.provider, apply=True, cwd=self.root)
        except SegueError as error:
            if error.code != "request_changed":  # it was sent before a kill, in other fences
                raise

    def _directions(self, start: str) -> str:
        """The job can start only from a commit that the origin has, so this pushes it."""
        require_no_secrets(self.root, start, "pushed")
        push(self.root, f"{start}:refs/heads/{self.branch}-from-{start[:7]}")
        where = f"the commit {start}, which is on the branch {self.branch}-from-{start[:7]}"
        if not self.progress.task.scope:
            return f"Look at {where}. Push nothing, and put your whole answer in the summary."
        rules = "Open no pull request, and push to no other branch."
        return f"Commit your work on the branch {self.branch}, and push it. It must contain {where}. {rules}"

    def _await(self) -> JobResult:
        while True:
            job = remote_status(self.alias)
            if job.state == "complete" and (result := latest_result(self.alias)):
                return result
            if job.state in ("failed", "terminated", "archived"):
                raise SegueError("job_ended", f"The job {self.alias} has stopped: {job.state}.")
            if job.state not in ("starting", "running", "complete"):
                raise Waiting(f"The job {self.alias} is {job.state.replace('_', ' ')}. {self._advice(job)}")
            deadline = time.monotonic() + POLL_SECONDS
            while time.monotonic() < deadline:
                if self.site.why_stopped:
                    self.site.warn(self.progress.job_warning())
                    raise Stopped
                time.sleep(min(0.2, POLL_SECONDS))

    def _advice(self, job: JobStatus) -> str:
        if job.reason == "message_unresolved":
            command = f"segue remote message {self.alias} --request {self.key} --acknowledge-delivered --apply"
            return f"A message may or may not have arrived. If the provider shows it, run: {command}"
        return f"{job.advice} {ANEW}" if job.state == "uncertain" else job.advice

    def _take(self, result: JobResult) -> None:
        """Only the branch that it was told of is fetched, whatever its result names."""
        progress, theirs, ours = self.progress, f"refs/heads/{self.branch}", f"refs/segue/jobs/{self.alias}"
        if any(step.outcome == "finished" for step in self.steps):
            self.worktree.restore(progress.head)  # its own earlier files
        else:
            restore_and_warn(self.site, self.worktree, progress.head)
        if not progress.task.scope:
            return
        if not git(self.root, "ls-remote", "origin", theirs, timeout=60):
            raise NotDelivered(f"The origin has no branch {self.branch}.")
        fetch(self.root, f"+{theirs}:{ours}")
        if result.head not in (None, head := commit_of(self.root, ours) or ""):
            raise NotDelivered(f"{self.branch} is not at the commit that was reported.")
        if not is_ancestor(self.root, progress.base, head):
            raise NotDelivered(f"{self.branch} does not contain the commit {progress.base}.")
        self.worktree.git("read-tree", "--reset", "-u", head)
        self.worktree.reclaim(progress.head)  # so that ignored files stay out, as a local builder's do

    def _repo(self) -> str:
        if not (url := try_git(self.root, "config", "--get", "remote.origin.url")):
            raise SegueError("invalid_workspace", f"{self.who.label} needs an origin to work in.", "Add that remote.")
        return identity(url, keep_case=True).partition("/")[2]
