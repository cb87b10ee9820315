"""Have a hosted agent build a task. Its branch is fetched, and then checked like any builder's edits."""

import os
import time
from datetime import UTC, datetime

from segue.core.errors import SegueError
from segue.core.git import commit_of, fetch, git, identity, is_ancestor, push, try_git
from segue.core.http import ServiceError
from segue.remote.jobs import latest_result, remote_dispatch, remote_status
from segue.remote.provider import JobResult
from segue.remote.providers import PROVIDERS, require_ready
from segue.remote.record import exists
from segue.remote.requests import remote_message
from segue.remote.status import JobStatus
from segue.session.participants import participant_named
from segue.work.checking.leaks import require_no_secrets
from segue.work.plan import Task
from segue.work.running import prompts
from segue.work.running.builder_input import opening_prompt, private_input
from segue.work.running.run_context import HOW_TO_RESUME, RunContext, Stopped, Waiting
from segue.work.running.state import Step, TaskProgress
from segue.work.worktree import Worktree

POLL_SECONDS = 10.0
STOP_CHECK_SECONDS = 0.2
LIST_BRANCH_SECONDS = 60
SHORT_COMMIT = 7
ENDED_STATES = ("failed", "terminated", "archived")
WORKING_STATES = ("starting", "running", "complete")  # a complete job may not have its result yet
START_AGAIN = "To continue without it, name another builder, or give the task a new id, which costs a new job."


class NotDelivered(Exception):
    """The job says that it is done, but it did not push its branch as it was told to."""


def provider_of(task: Task) -> str | None:
    """Return the provider of the hosted builder that the task names, if it names one.

    A hosted builder costs money, so failover never chooses one.
    """
    if task.builder:
        for name, provider in PROVIDERS.items():
            if provider.participant == task.builder:
                return name
    return None


class HostedBuild:
    """One round of building by a hosted agent. The first round starts a job, and later rounds send it feedback."""

    def __init__(self, context: RunContext, progress: TaskProgress, worktree: Worktree) -> None:
        self.context = context
        self.progress = progress
        self.worktree = worktree
        self.root = context.workcopy.root
        self.builder = participant_named(progress.task.builder or "")
        self.provider = provider_of(progress.task) or ""
        self.alias = progress.job or f"{context.run.name_of(progress)}-{os.urandom(3).hex()}"
        self.branch = f"segue/{self.alias}"
        self.request_key = f"feedback-{progress.feedbacks}"  # numbered, so that no feedback is sent twice
        self.earlier_steps = [step for step in progress.steps if step.conversation == self.alias]

    def finish(self) -> str:
        """Give the job its work, wait for it, and put its files in the worktree. Return the job's summary.

        Raises `Waiting` if the job or the service needs someone, and `NotDelivered` if the job's branch is wrong.
        """
        try:
            self._send_work()
            result = self._wait_as_step()
        except ServiceError as error:
            raise Waiting(f"{error.message} {HOW_TO_RESUME} {error.hint}") from None
        except SegueError as error:
            # A blocked task shows only the message, so the hint is moved into it.
            hint = START_AGAIN if error.code == "job_ended" else error.hint
            raise SegueError(error.code, f"{error.message} {hint or ''}".strip()) from None
        self._take_files(result)
        return result.summary

    def _send_work(self) -> None:
        """Start the job, or send it the feedback that it has not had. Do nothing if the job is up to date."""
        context = self.context
        progress = self.progress
        job_exists = exists(self.alias)
        if self.earlier_steps and not job_exists:
            raise SegueError("not_found", f"Segue's data folder has no record of the job {self.alias}.", START_AGAIN)
        if job_exists and progress.job_has == progress.feedbacks:
            return

        self._require_consent(job_exists)
        if context.check_budget():
            context.warn(f"{self.builder.label} reports no cost, so the cost budget does not limit it.")
        context.raise_if_stopped()
        repo = self._repo_name()
        require_ready(self.provider, repo, self.root)

        opening = "" if job_exists else opening_prompt(context, progress.task, is_remote=True)
        private = private_input(context, progress, self.builder.product)
        start_commit = progress.base if job_exists else progress.head
        start_branch = self._push_start(start_commit)
        directions = self._directions(start_commit, start_branch)
        text = prompts.paragraphs(opening, progress.feedback, *private, directions)

        # Feedback is recorded after it is sent, because sending it again is harmless.
        # A new job is recorded before it is started, so that a kill cannot lead to a second job.
        if job_exists:
            self._send_feedback(text)
            self._record_sent()
        else:
            self._record_sent()
            self._dispatch(repo, text)

    def _require_consent(self, job_exists: bool) -> None:
        """Raise `Waiting` unless the user has agreed to the cost with `--apply`."""
        if self.context.call.apply:
            return
        limit = self.context.settings.max_acu_limit
        action = "be sent a message" if job_exists else f"be given a job of up to {limit} ACUs"
        next_step = "Once the user agrees to pay for that, run: segue go --apply"
        raise Waiting(f"For {self.progress.task.id}, {self.builder.label} would {action}. {next_step}")

    def _repo_name(self) -> str:
        """Return the origin's `owner/name`."""
        url = try_git(self.root, "config", "--get", "remote.origin.url")
        if not url:
            message = f"{self.builder.label} needs an origin to work in."
            raise SegueError("invalid_workspace", message, "Add that remote.")
        _host, _, name = identity(url, keep_case=True).partition("/")
        return name

    def _push_start(self, commit: str) -> str:
        """Push `commit` to a new branch, because a job sees only what the origin has. Return the branch."""
        require_no_secrets(self.root, commit, "pushed")
        branch = f"{self.branch}-from-{commit[:SHORT_COMMIT]}"
        push(self.root, f"{commit}:refs/heads/{branch}")
        return branch

    def _directions(self, start_commit: str, start_branch: str) -> str:
        """Return the paragraph that tells the job where to start and where to put its work."""
        start = f"the commit {start_commit}, which is on the branch {start_branch}"
        if self.progress.task.is_read_only():
            return f"Look at {start}. Push nothing, and put your whole answer in the summary."
        rules = "Open no pull request, and push to no other branch."
        return f"Commit your work on the branch {self.branch}, and push it. It must contain {start}. {rules}"

    def _record_sent(self) -> None:
        self.progress.job = self.alias
        self.progress.job_has = self.progress.feedbacks
        self.context.save()

    def _dispatch(self, repo: str, text: str) -> None:
        remote_dispatch(
            self.alias,
            repo=repo,
            text=text,
            max_acu_limit=self.context.settings.max_acu_limit,
            provider=self.provider,
            apply=True,
            cwd=self.root,
        )

    def _send_feedback(self, text: str) -> None:
        try:
            remote_message(
                self.alias,
                request=self.request_key,
                text=text,
                provider=self.provider,
                apply=True,
                cwd=self.root,
            )
        except SegueError as error:
            # `request_changed` means that this feedback was sent before a kill. Only its random fences differ now.
            if error.code != "request_changed":
                raise

    def _wait_as_step(self) -> JobResult:
        """Wait for the job's result, and record the wait as a builder's step."""
        step = Step(role="builder", tool=self.builder.name, started_at=datetime.now(UTC), conversation=self.alias)
        self.progress.add_writer(self.builder.product)
        self.progress.steps.append(step)
        self.context.save()
        try:
            result = self._wait_for_result()
        except BaseException:
            step.end("stopped")
            raise
        step.end("finished")
        return result

    def _wait_for_result(self) -> JobResult:
        while True:
            job = remote_status(self.alias)
            if job.state == "complete":
                result = latest_result(self.alias)
                if result:
                    return result
            if job.state in ENDED_STATES:
                raise SegueError("job_ended", f"The job {self.alias} has stopped: {job.state}.")
            if job.state not in WORKING_STATES:
                state = job.state.replace("_", " ")
                raise Waiting(f"The job {self.alias} is {state}. {HOW_TO_RESUME} {self._advice(job)}")
            self._sleep_until_next_poll()

    def _sleep_until_next_poll(self) -> None:
        """Sleep, but raise `Stopped` as soon as the run stops. The job itself keeps running."""
        deadline = time.monotonic() + POLL_SECONDS
        while time.monotonic() < deadline:
            if self.context.is_stopped():
                self.context.warn(self.progress.job_warning())
                raise Stopped
            time.sleep(min(STOP_CHECK_SECONDS, POLL_SECONDS))

    def _advice(self, job: JobStatus) -> str:
        """Say what to do about a job that cannot continue by itself."""
        if job.reason == "message_unresolved":
            command = f"segue remote message {self.alias} --request {self.request_key} --acknowledge-delivered --apply"
            return f"A message may or may not have arrived. If the provider shows it, run: {command}"
        if job.state == "uncertain":
            return f"{job.advice} {START_AGAIN}"
        return job.advice

    def _take_files(self, result: JobResult) -> None:
        """Replace the worktree's files with those of the job's branch."""
        head = self.progress.head
        if any(step.outcome == "finished" for step in self.earlier_steps):
            self.worktree.restore(head)  # no warning, because these are the job's own earlier files
        else:
            self.context.worktree_setup.restore_and_warn(self.worktree, head)
        if self.progress.task.is_read_only():
            return

        delivered = self._fetch_branch(result)
        self.worktree.git("read-tree", "--reset", "-u", delivered)
        self.worktree.reclaim(head)  # so that ignored files stay out of the commit, as a local builder's do

    def _fetch_branch(self, result: JobResult) -> str:
        """Fetch the branch that the job was told to push, whichever branch its result names. Return its commit."""
        remote_ref = f"refs/heads/{self.branch}"
        local_ref = f"refs/segue/jobs/{self.alias}"
        if not git(self.root, "ls-remote", "origin", remote_ref, timeout=LIST_BRANCH_SECONDS):
            raise NotDelivered(f"The origin has no branch {self.branch}.")
        fetch(self.root, f"+{remote_ref}:{local_ref}")

        commit = commit_of(self.root, local_ref) or ""
        if result.head is not None and result.head != commit:
            raise NotDelivered(f"{self.branch} is not at the commit that was reported.")
        if not is_ancestor(self.root, self.progress.base, commit):
            raise NotDelivered(f"{self.branch} does not contain the commit {self.progress.base}.")
        return commit
