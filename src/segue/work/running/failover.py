"""Get a builder to the end of a turn, moving the conversation to another whenever one cannot go on."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime

from segue.conversation.render import render
from segue.core.errors import SegueError
from segue.core.fence import fenced
from segue.guard.scope import EVERYTHING
from segue.history.copying import Options, copy_found, writable
from segue.history.reading import read
from segue.history.stores import Found
from segue.session.learnings import relevant
from segue.session.participants import Participant
from segue.session.roles import decide
from segue.tools.store import Ref
from segue.tools.tool import Tool
from segue.work.agents.packet_access import packet_for, refusal
from segue.work.agents.supervising import Watch
from segue.work.agents.turns import new_turn
from segue.work.plan import Task
from segue.work.running import prompts
from segue.work.running.privacy import private_parts
from segue.work.running.run_context import RunContext, Waiting
from segue.work.running.state import Step, TaskProgress
from segue.work.worktree import Worktree

MAX_TRANSCRIPT = 100_000
CLAIMED = "claimed"


def builders(site: RunContext, progress: TaskProgress, failed: dict[str, str]) -> tuple[list[Participant], list[str]]:
    """Those that may build it, with the one that has its conversation first, and why the others may not."""
    task, last = progress.task, next(_building_steps(progress), None)
    first = progress.next_builder or (last and last.tool)
    ranked = sorted(site.crew.participants, key=lambda who: (who.name != first, who.name != task.builder))
    objections = {
        who: failed.get(who.name)
        or site.crew.objection(who, "builder", task.scope != EVERYTHING, not task.scope)
        or refusal(site.evidence, who)
        for who in ranked
    }
    return [who for who in ranked if not objections[who]], list(filter(None, objections.values()))


def require_may_build(site: RunContext, task: Task, who: Participant) -> None:
    """For a builder that Segue does not start itself."""
    decision = decide(who, "builder", site.session.policy, is_bounded=task.scope != EVERYTHING)
    if why := decision.reason if decision.status != "eligible" else refusal(site.evidence, who):
        raise SegueError("role_ineligible", why, f"Give {task.id} another builder.")


def informed(site: RunContext, progress: TaskProgress, product: str) -> list[str]:
    """The private parts of a builder's prompt, if it may have any."""
    if not (site.evidence and (packet := packet_for(site.evidence, product))):
        if site.evidence:
            site.warn(f"{product} builds without the optional context: it is not allowed, or that is unavailable.")
        return []
    progress.packet = site.evidence.handle
    return [packet, *private_parts(site.evidence, site.run, progress)]


def hosts_report(site: RunContext, progress: TaskProgress, worktree: Worktree) -> str:
    """The answer of the host that has claimed the task. The time until it reports is its step."""
    host, last = progress.claimed_by or "", next(_building_steps(progress), None)
    if not (last and last.outcome == CLAIMED):
        progress.steps.append(last := Step("builder", host, datetime.now(UTC), outcome=CLAIMED))
        progress.writers = list(dict.fromkeys([*progress.writers, host]))
    if site.evidence and host in site.evidence.allowed:
        progress.packet = site.evidence.handle
    if (report := progress.report) is None:
        raise Waiting(f"{host} has claimed {progress.task.id}, and is to report: segue task done {progress.task.id}")
    last.outcome, last.seconds = "finished", round((datetime.now(UTC) - last.started_at).total_seconds(), 1)
    progress.report = None
    worktree.reclaim(progress.head)
    return report


def opening(site: RunContext, task: Task, is_remote: bool = False) -> str:
    manner = prompts.definition(prompts.definition_file(task, site.workcopy.root, site.settings.agents))
    results = {each.task.id: each.answer for each in site.run.tasks if each.task.id in task.depends_on}
    learnt: list[str] = []
    try:
        learnt = [each.text() for each in relevant(site.workcopy, prompts.purpose(task), task.scope)]
    except SegueError as error:
        site.warn(f"The builders get no learnings. {error.message}")
    return prompts.opening(task, manner, site.checks, results, learnt, is_remote)


class Building:
    def __init__(self, site: RunContext, progress: TaskProgress, worktree: Worktree, watch: Watch) -> None:
        self.site, self.progress, self.worktree, self.watch = site, progress, worktree, watch
        self.failed: dict[str, str] = {}

    def finish(self) -> str:
        """The answer of the builder that got there."""
        site, progress, task = self.site, self.progress, self.progress.task
        while True:
            who = site.retry_after_limit(progress, lambda: site.crew.first_free(*builders(site, progress, self.failed)))
            tool, step = site.crew.tools[who.name], Step("builder", who.name, datetime.now(UTC))
            private = informed(site, progress, who.product)
            resume, prompt = self._hand_over(tool, step, withhold=bool(progress.packet and not private))
            turn = new_turn("\n\n".join([prompt, *private]), self.worktree.path)._replace(
                resume=resume,
                is_read_only=not task.scope,
                commands=site.allowed_commands(),
                bypass=site.settings.bypass,
                model=task.model if who.name == task.builder else None,
            )
            progress.next_builder = None
            before, writers = self._files(), progress.writers
            progress.writers = list(
                dict.fromkeys([*writers, who.product])
            )  # first, since a kill may hide what it wrote
            report = site.run_turn(progress, step, tool, turn, self.watch)
            if self._files() == before:
                progress.writers = writers
            site.crew.note(who.name, report)
            if report.outcome == "finished":
                return report.answer
            if report.outcome != "usage_limit":
                self.failed[who.name] = f"{who.name} failed ({report.outcome}): {step.detail}"

    def _files(self) -> str:
        self.worktree.reclaim(self.progress.head)
        return self.worktree.stage()

    def _hand_over(self, tool: Tool, step: Step, withhold: bool) -> tuple[Ref | None, str]:
        """The conversation for `tool` to carry on, if it can have one, and its prompt."""
        last, feedback = next(_building_steps(self.progress), None), self.progress.feedback
        was_cut_off = last and last.outcome != "finished"
        prompt = "\n\n".join(filter(None, [prompts.CARRY_ON if was_cut_off or not feedback else "", feedback]))
        if not (source := next(self._conversations(), None)):
            return None, "\n\n".join(filter(None, [opening(self.site, self.progress.task), prompt if last else ""]))
        if source.tool.name == tool.name:
            step.conversation = source.ref.id
            return source.ref, prompt
        with suppress(SegueError):
            made = copy_found(
                source, writable(tool.name), Options(self.worktree.path, refresh=True, withhold_private=withhold)
            )
            if ref := tool.store.locate(made.id):
                step.handover, step.conversation = "copy", ref.id
                return ref, prompt
        step.handover = "transcript"
        return None, "\n\n".join([opening(self.site, self.progress.task), self._checkpoint(source), prompt])

    def _conversations(self) -> Iterator[Found]:
        """Newest first. An agent that failed at once may have saved none."""
        for step in _building_steps(self.progress):
            tool = self.site.crew.tools.get(step.tool)
            if tool and step.conversation and (ref := tool.store.locate(step.conversation)):
                yield Found(tool, ref)

    def _checkpoint(self, source: Found) -> str:
        changed = self.worktree.changed(self.progress.base, self._files())
        text = f"Files changed so far: {', '.join(changed) or 'none'}"
        with suppress(SegueError):
            text += "\n\n" + render(read(source.ref.id, tool=source.tool.name, last=400))[-MAX_TRANSCRIPT:]
        return fenced(text, f"the work of {source.tool.label} on this task, whose conversation could not be copied")


def _building_steps(progress: TaskProgress) -> Iterator[Step]:
    return (step for step in reversed(progress.steps) if step.role == "builder")
