"""Take one task from an empty worktree to the run's branch.

    waiting -> preparing -> building -> checking -> reviewing -> merging -> done

Any stage from building on can send the task back to building, with feedback. That starts a new round, and the task is
blocked when its rounds run out. The stage is saved as it changes, and each stage can safely be run again after a kill.
"""

import os
from collections.abc import Callable
from datetime import UTC, datetime

from segue.conversation.secrets import Redactor
from segue.core.errors import SegueError, cause
from segue.core.fence import fenced
from segue.core.git import commit_of, is_ancestor, try_git
from segue.core.locks import locked
from segue.core.wording import list_names
from segue.core.workcopy import state_file
from segue.guard.scope import is_in_scope
from segue.session.independence import is_reviewed
from segue.work.agents.crew import AllLimited
from segue.work.agents.supervising import Watch
from segue.work.checking.gate import Gate
from segue.work.checking.review import Review
from segue.work.checking.verdicts import Verdict
from segue.work.running import prompts
from segue.work.running.agent_turn import TaskTurns
from segue.work.running.baseline import check_baseline
from segue.work.running.failover import LocalBuild
from segue.work.running.feed import gate_entry
from segue.work.running.host_turn import take_hosts_report
from segue.work.running.hosted import HostedBuild, NotDelivered, provider_of
from segue.work.running.leftovers import save_left_out
from segue.work.running.privacy import answer_to_save, files_quoting_context
from segue.work.running.run_context import HOW_TO_RESUME, RunContext, Stopped, Waiting
from segue.work.running.state import Stage, TaskProgress
from segue.work.running.steering import how_to_answer, needs_the_user
from segue.work.running.task_commit import finish_commit, rebased_commit, save_draft
from segue.work.worktree import Worktree

LOCK_SECONDS = 30  # how long to wait for the agent of a killed run to exit
DIFFSTAT_LIMITS = "100,70,20"  # its width, the width of a name, and the number of files
MAX_LEFT_OUT = 1000  # more ignored files than this are a build's output
SHORT_COMMIT = 12


def carry_out(context: RunContext, progress: TaskProgress) -> None:
    """Work on a task until it is done, blocked or waiting, or the run stops. The result is recorded in `progress`."""
    try:
        _run_under_lock(context, progress)
    except Stopped:
        pass  # the task stays at its stage
    except Waiting as waiting:
        context.mark_waiting(progress, str(waiting))
    except AllLimited as limited:
        progress.reason = limited.message
        earlier_reset = context.run.resume_at or limited.until
        context.run.resume_at = min(earlier_reset, limited.until)
    except SegueError as error:
        if error.code == "context_paused":
            context.mark_waiting(progress, f"{error.message} {HOW_TO_RESUME} {error.hint}")
        else:
            progress.block(cause(error))
    except OSError as error:
        progress.block(cause(error))
    if progress.reason:
        context.log(progress, "problem", progress.reason)
    context.save()


def _run_under_lock(context: RunContext, progress: TaskProgress) -> None:
    """Run the stages while holding the task's lock.

    Agents inherit the lock, so it stays held until they exit, even if Segue is killed. A worktree thus has one writer.
    """
    context.raise_if_stopped()
    path = state_file(context.workcopy.root, f"runs/{context.run.name_of(progress)}.lock")
    busy = SegueError("busy", "An earlier agent is still at work in its worktree.")
    with locked(path, LOCK_SECONDS, busy) as lock:
        watch = Watch(should_stop=context.is_stopped, locks=(lock,))
        Stages(context, progress, watch).run()


class Stages:
    """The stages of one task. Each stage is a method that returns the next stage."""

    def __init__(self, context: RunContext, progress: TaskProgress, watch: Watch) -> None:
        self.context = context
        self.progress = progress
        self.watch = watch
        self.task = progress.task
        self.root = context.workcopy.root
        self.setup = context.worktree_setup
        name = context.run.name_of(progress)
        self.worktree = Worktree(context.workcopy, name, branch=f"segue/{name}", prepared=progress.prepared)

    def run(self) -> None:
        """Run the stages from the saved one until the task is done, and then remove its worktree."""
        stages: dict[Stage, Callable[[], Stage]] = {
            "waiting": lambda: "preparing",
            "preparing": self._prepare,
            "building": self._build,
            "checking": self._check,
            "reviewing": self._review,
            "merging": self._merge,
        }
        self._recover_worktree()
        while self.progress.stage != "done":
            self.context.raise_if_stopped()
            if self.progress.stage != "waiting":
                self.context.log(self.progress, "stage", self.progress.stage)
            run_stage = stages[self.progress.stage]
            self.progress.stage = run_stage()
            self.context.save()
        self.context.log(self.progress, "stage", "done")
        self._clean_up()

    # Preparing

    def _prepare(self) -> Stage:
        """Make the task's worktree, starting from all the work that has passed so far."""
        tip = self.context.run.tip
        self.progress.base = tip
        self.progress.head = tip
        self._make_worktree()
        if not self.task.is_read_only():
            check_baseline(self.context, self.worktree, tip, self.watch)
        return "building"

    def _recover_worktree(self) -> None:
        """Repair the worktree of a resumed task, which someone may have deleted or edited in the meantime."""
        stage = self.progress.stage
        if stage in ("waiting", "preparing"):
            return
        if not self.worktree.exists():
            self._make_worktree()
            return
        self.setup.add_missing_environment(self.worktree, self.watch)
        if stage in ("reviewing", "merging"):
            self.setup.restore_and_warn(self.worktree, self.progress.head)

    def _make_worktree(self) -> None:
        progress = self.progress
        worktree = self.worktree
        branch_tip = commit_of(self.root, f"refs/heads/{worktree.branch}")
        if branch_tip and not is_ancestor(self.root, branch_tip, progress.head):
            commit = branch_tip[:SHORT_COMMIT]
            self.context.warn(f"{worktree.branch} had commits that no builder made. They are at {commit}.")

        try:
            self.setup.prepare(worktree, progress.head, self.watch)
        except (Stopped, SegueError):
            worktree.remove()  # or a resumed run would take the worktree for a prepared one
            raise
        progress.prepared = sorted(worktree.prepared)
        if progress.conflicts:
            worktree.merge(progress.base)  # brings back the conflicts that the builder must resolve
        self.context.save()

    # Building

    def _build(self) -> Stage:
        """Have a builder work, check what it changed, and commit that."""
        progress = self.progress
        worktree = self.worktree
        if progress.question and not progress.claimed_by:
            raise Waiting(how_to_answer(self.context.run, progress))
        round_began = self._start_of_round()
        try:
            answer = self._run_builder()
        except NotDelivered as problem:
            return self._send_back(str(problem))
        answer = Redactor(os.environ).text(answer)
        progress.answer = answer_to_save(self.context.evidence, self.context.run, progress, answer)

        tree = worktree.stage()
        self._note_left_out(since=round_began)
        submodules = worktree.changed_submodules()
        if submodules:
            raise SegueError(
                "blocked", f"The builder changed the submodule {submodules[0]}, which Segue cannot commit."
            )

        self._record_answer(answer, tree)

        changed = worktree.changed(progress.base, tree)
        progress.diffstat = worktree.git("diff-tree", "-r", "-M", f"--stat={DIFFSTAT_LIMITS}", progress.base, tree)
        outside = [path for path in changed if not is_in_scope(path, self.task.scope)]
        if outside:
            kept_ref = worktree.set_aside(tree, progress.head)
            worktree.undo(outside, progress.base)
            message = f"Changes outside the scope were refused and undone: {list_names(outside)}."
            return self._send_back(message, kept_ref=kept_ref)

        message = self._problem_with(changed)
        if message:
            return self._send_back(message)
        if self.task.is_read_only():
            return "done"
        progress.first_answer = progress.first_answer or progress.answer
        save_draft(self.context.run, progress, worktree, tree)
        return "checking"

    def _run_builder(self) -> str:
        """Get the work done by the task's kind of builder, and return the builder's answer."""
        if self.progress.claimed_by:
            return take_hosts_report(self.context, self.progress, self.worktree)
        if provider_of(self.task):
            return HostedBuild(self.context, self.progress, self.worktree).finish()
        return LocalBuild(self.context, self.progress, self.worktree, self.watch).finish()

    def _record_answer(self, answer: str, tree: str) -> None:
        """Add the builder's answer to the feed. Raises `Waiting` if it asked a question and changed nothing."""
        progress = self.progress
        is_local = not (progress.claimed_by or provider_of(self.task))
        changed_nothing = tree == self.worktree.tree(progress.head)
        should_have_written = is_local and not self.task.is_read_only()
        has_asked = should_have_written and changed_nothing and needs_the_user(self.context.run, answer)
        progress.question = progress.answer if has_asked else ""
        if progress.answer:
            self.context.log(progress, "question" if has_asked else "answer", progress.answer)
        if has_asked:
            raise Waiting(how_to_answer(self.context.run, progress))

    def _start_of_round(self) -> datetime:
        """Return when this round's building began. That is now, unless earlier turns of the round were cut off."""
        began = datetime.now(UTC)
        for step in reversed(self.progress.steps):
            if step.role != "builder" or step.outcome == "finished":
                break
            began = step.started_at
        return began

    def _note_left_out(self, since: datetime) -> None:
        """Remember the files that a builder wrote but no commit will hold, so that `_clean_up` can save them."""
        written = self.worktree.left_out(since.timestamp())
        names = list(dict.fromkeys([*self.progress.left_out, *written]))
        self.progress.left_out = names[:MAX_LEFT_OUT]

    def _problem_with(self, changed: list[str]) -> str:
        """Say why the builder's work cannot be accepted. The text is empty if it can."""
        unresolved = [path for path in self.progress.conflicts if self.worktree.has_markers(path)]
        if unresolved:
            return f"Conflict markers are still in {', '.join(unresolved)}."
        quoting = files_quoting_context(self.worktree, changed)
        if quoting:
            return f"Private context is quoted in {list_names(quoting)}, and must be in no file."
        if self.task.is_read_only():
            return "" if self.progress.answer.strip() else "There was no answer."
        return "" if changed else "No file was changed."

    # Checking and reviewing

    def _check(self) -> Stage:
        """Pass the task's commit through the user's git hooks, and then run the gate on it."""
        refusal = finish_commit(self.context, self.progress, self.worktree, self.watch)
        if refusal:
            self.progress.gate = refusal
            self.context.log(self.progress, "gate", gate_entry(refusal))
            return self._send_back("A git hook refused the commit.", details=_gate_output(refusal))

        gate = self._run_gate(self.progress.head)
        if not self.progress.first_gate:
            self.progress.first_gate = gate.status
        if gate.status == "failed":
            return self._send_back("The gate failed.", details=_gate_output(gate))
        return "reviewing" if self.context.run.options.review else "merging"

    def _run_gate(self, commit: str) -> Gate:
        gate = self.setup.run_gate(self.worktree, commit, self.watch)
        self.progress.gate = gate
        self.context.log(self.progress, "gate", gate_entry(gate))
        return gate

    def _review(self) -> Stage:
        """Have the task's commit reviewed, unless that commit has a verdict already."""
        verdict = self.progress.verdict
        if not verdict or verdict.commit != self.progress.head:
            verdict = self._get_verdict()
            self.progress.verdict = verdict
        if verdict.verdict == "pass":
            verdict = self._cross_review(verdict)
        if verdict.verdict == "block":
            findings = fenced(verdict.text(), "the review")
            return self._send_back(f"The review by {verdict.reviewer} blocks it.", details=findings)
        return "merging"

    def _cross_review(self, first: Verdict) -> Verdict:
        """After one of several writers has passed the task, have another tool review that writer's part.

        Return the later verdict. If no other tool is available, return `first`: a merge then asks for that review.
        """
        progress = self.progress
        passed_by = {verdict.reviewer for verdict in progress.verdicts()}
        has_one_writer = len(progress.writers) < 2
        if has_one_writer or is_reviewed(progress.writers, passed_by):
            return first

        self.context.save()  # so that a kill during the second review does not lose the first verdict
        others = {participant.product for participant in self.context.crew.participants} - passed_by
        try:
            second = self._get_verdict(only=others)
        except SegueError as error:
            if error.code not in ("all_limited", "no_agent"):
                raise
            return first
        progress.earlier_verdict = first
        progress.verdict = second
        return second

    def _get_verdict(self, only: set[str] | None = None) -> Verdict:
        context = self.context
        progress = self.progress
        self.worktree.restore(progress.head)
        turns = TaskTurns(context, progress, self.watch)
        review = Review(
            context.crew,
            self.worktree,
            turns.run_review_turn,
            progress.writers,
            # A user who gave --wait would rather have an independent review later than a builder's own review now.
            is_patient=context.run.options.wait,
            only=only,
            evidence=context.evidence_for_review(progress),
        )
        purpose = prompts.paragraphs(prompts.purpose(self.task), prompts.notes_of_user(progress.notes))
        return turns.retry_after_limit(lambda: review.of(progress.base, progress.head, purpose))

    # Merging

    def _merge(self) -> Stage:
        """Bring the task's commit into the run's branch, which only ever moves to files that the gate has seen."""
        with self.context.merge_lock:
            tip = self.context.run.tip
            head = self.progress.head
            if is_ancestor(self.root, head, tip):  # it was merged just before a kill
                return self._finish_at(tip)
            if is_ancestor(self.root, tip, head):  # no other task was merged in the meantime
                return self._finish_at(head)
            return self._merge_with_newer_work(tip)

    def _merge_with_newer_work(self, tip: str) -> Stage:
        """Rebase the task onto what other tasks have added to the run's branch, and run the gate on the result."""
        progress = self.progress
        worktree = self.worktree
        worktree.restore(progress.head)
        conflicts = worktree.merge(tip)
        if conflicts:
            progress.base = tip
            progress.conflicts = conflicts
            return self._send_back(f"Newer work was merged in, and these conflict: {', '.join(conflicts)}.")

        merged = rebased_commit(progress, worktree, tip)
        gate = self._run_gate(merged)
        if gate.status == "failed":
            # The stage changes first. Another thread may save at any time, and must not save this head as mergeable.
            progress.stage = "building"
            progress.base = tip
            progress.head = merged
            return self._send_back("The gate failed once newer work was merged in.", details=_gate_output(gate))
        progress.head = merged  # before the branch moves, so that a resumed run sees that the branch has the task
        progress.base = tip
        return self._finish_at(merged)

    def _finish_at(self, commit: str) -> Stage:
        self.context.move_branch(commit)
        self.progress.head = commit
        return "done"

    # Ending a round or the task

    def _send_back(self, problem: str, details: str = "", kept_ref: str = "") -> Stage:
        """Return the task to its builder for another round. Raises `blocked` if no rounds are left.

        `details` is more text for the builder. `kept_ref` tells the user where refused changes were set aside.
        """
        progress = self.progress
        progress.send_back(prompts.paragraphs(f"The task is not done. {problem} Fix that.", details))
        progress.problem = problem
        self.context.log(progress, "problem", f"Round {progress.round} failed. {problem}")
        if progress.round >= self.context.settings.rounds:
            message = f"After round {progress.round}: {problem}"
            if kept_ref:
                message += f" They are in {kept_ref}."
            raise SegueError("blocked", message)
        progress.round += 1
        return "building"

    def _clean_up(self) -> None:
        """Remove a finished task's worktree and branch, after saving the files that its commit does not hold."""
        head = self.progress.head
        self.worktree.restore(head)
        warning = save_left_out(self.worktree, self.progress)
        if warning:
            self.context.warn(warning)
        with self.setup.git_lock:
            self.worktree.remove()
            try_git(self.root, "update-ref", "-d", f"refs/heads/{self.worktree.branch}", head)


def _gate_output(gate: Gate) -> str:
    return fenced(gate.failures(), "what the checks printed")
