"""Have a local agent build a task. Whenever an agent cannot finish, its conversation moves to the next agent."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from segue.conversation.render import render
from segue.core.errors import SegueError
from segue.core.fence import fenced
from segue.core.wording import counted
from segue.history.copying import Options, copy_found, writable
from segue.history.reading import read
from segue.history.stores import Found
from segue.mail.builder_mail import VARIABLE as MAIL_VARIABLE
from segue.mail.builder_mail import BuilderMail, mail_for_model
from segue.mail.names import agent_name
from segue.session.lease import lease_show
from segue.session.participants import Participant
from segue.tools.profiles import store_in_use
from segue.tools.runner import Report, Turn
from segue.tools.store import Ref
from segue.tools.tool import Tool
from segue.work.agents.supervising import Watch
from segue.work.agents.turns import new_turn
from segue.work.environment.provide import WorktreeEnvironment
from segue.work.running import prompts
from segue.work.running.agent_turn import TaskTurns
from segue.work.running.builder_input import opening_prompt, private_input
from segue.work.running.builders import rank_builders
from segue.work.running.run_context import RunContext
from segue.work.running.state import Step, TaskProgress
from segue.work.worktree import Worktree

MAX_TRANSCRIPT_MESSAGES = 400
MAX_TRANSCRIPT_CHARACTERS = 100_000
MAX_MAIL_TURNS = 3  # in one round, so that agents who answer each other cannot go on for ever
COMMAND_SEPARATOR = re.compile(r"&&|\|\||;|\n")


class Handover(NamedTuple):
    """How a builder starts its turn: the conversation to resume, if it has one, and its prompt."""

    resume: Ref | None
    prompt: str


class LocalBuild:
    """One round of building by local agents, which all work in the same worktree."""

    def __init__(self, context: RunContext, progress: TaskProgress, worktree: Worktree, watch: Watch) -> None:
        self.context = context
        self.progress = progress
        self.worktree = worktree
        self.turns = TaskTurns(context, progress, watch)
        self.failed: dict[str, str] = {}  # by name, why a builder is not tried again in this round

    def finish(self) -> str:
        """Run builders until one finishes its turn, and return that builder's answer.

        Raises `no_agent` when every builder has failed, and `AllLimited` when those that are left are all limited.
        """
        mail_turns = 0
        while True:
            builder = self.turns.retry_after_limit(self._choose_builder)
            step = Step(role="builder", tool=builder.name, started_at=datetime.now(UTC))
            report = self._run_builder(builder, step)
            self.context.crew.note(builder.name, report)
            if report.outcome == "finished":
                if mail_turns == MAX_MAIL_TURNS or not self._mail_of(builder).waiting():
                    return report.answer
                mail_turns += 1
                self.progress.feedback = ""  # the builder has seen the feedback, so its next turn is only for the mail
                continue
            # A limited builder has not failed. The crew skips it until its limit resets.
            if report.outcome != "usage_limit":
                self.failed[builder.name] = f"{builder.name} failed ({report.outcome}): {step.detail}"

    def _choose_builder(self) -> Participant:
        builders = rank_builders(self.context, self.progress, self.failed)
        return self.context.crew.first_free(builders.candidates, builders.objections)

    def _run_builder(self, builder: Participant, step: Step) -> Report:
        """Run one builder's turn. The builder counts as a writer of the task unless it changed nothing."""
        progress = self.progress
        tool = self.context.crew.tools[builder.name]
        turn = self._make_turn(builder, tool, step)
        progress.next_builder = None

        tree_before = self._current_tree()
        writers_before = list(progress.writers)
        progress.add_writer(builder.product)  # before the turn, because a kill could hide that it wrote something
        variables = WorktreeEnvironment(self.worktree).variables()
        report = self._run_with_mail(builder, step, turn, variables)
        if self._current_tree() == tree_before:
            progress.writers = writers_before
        return report

    def _run_with_mail(self, builder: Participant, step: Step, turn: Turn, variables: dict[str, str]) -> Report:
        """Run the turn with the waiting mail in its prompt. If the tool allows, its hook delivers later mail."""
        tool = self.context.crew.tools[builder.name]
        mail = self._mail_of(builder, step.started_at)
        letters = mail.waiting()
        if letters:
            turn = turn._replace(prompt=prompts.paragraphs(turn.prompt, mail_for_model(letters)))
            self.context.log(self.progress, "mail", f"{counted(len(letters), 'message')} for {builder.name}")
        if tool.runner.hears_guard:
            already_given = int(letters[-1].id) if letters else 0
            variables = {**variables, MAIL_VARIABLE: mail._replace(after=already_given).encoded()}

        report = self.turns.run_turn(step, tool, turn, variables)
        if report.outcome == "finished":  # otherwise the prompt may not have reached a model, so it is sent again
            mail.mark_delivered(letters)
        return report

    def _mail_of(self, builder: Participant, turn_began: datetime | None = None) -> BuilderMail:
        run = self.context.run
        root = self.context.workcopy.root
        first_turn = self.progress.steps[0].started_at if self.progress.steps else turn_began or datetime.now(UTC)
        tool_name = agent_name(builder.name)
        return BuilderMail(
            root=str(root),
            reader=run.name_of(self.progress),
            task=self.progress.task.id.casefold(),
            tool=tool_name,
            run_began=(run.started_at or first_turn).timestamp(),
            task_began=first_turn.timestamp(),
            is_tool_shared=lease_show(cwd=root).orchestrator == tool_name,
        )

    def _make_turn(self, builder: Participant, tool: Tool, step: Step) -> Turn:
        task = self.progress.task
        private = private_input(self.context, self.progress, builder.product)
        # An earlier builder had the packet, and this builder may not see it.
        withhold_private = bool(self.progress.packet) and not private
        handover = self._hand_over(tool, step, withhold_private)

        prompt = "\n\n".join([handover.prompt, *private])
        planned_model = task.model if builder.name == task.builder else None
        return new_turn(prompt, self.worktree.path)._replace(
            resume=handover.resume,
            is_read_only=task.is_read_only(),
            commands=self._allowed_commands(),
            bypass=self.context.settings.bypass,
            model=planned_model or self.context.run.options.models.get(builder.name),
        )

    def _hand_over(self, tool: Tool, step: Step, withhold_private: bool) -> Handover:
        """Give `tool` the work so far in the best way available, and record that way in `step`."""
        task = self.progress.task
        follow_up = self._follow_up()
        source = self._latest_conversation()

        # There is no conversation yet, so one is started.
        if not source:
            opening = opening_prompt(self.context, task)
            is_first_turn = self.progress.last_builder_step() is None
            prompt = opening if is_first_turn else prompts.paragraphs(opening, follow_up)
            return Handover(resume=None, prompt=prompt)

        # The conversation is this tool's own.
        if source.tool.name == store_in_use(tool).name:
            step.conversation = source.ref.id
            return Handover(resume=source.ref, prompt=follow_up)

        # The conversation is another tool's, so it is copied.
        copy = self._copy(source, tool, withhold_private)
        if copy:
            step.handover = "copy"
            step.conversation = copy.id
            return Handover(resume=copy, prompt=follow_up)

        # The copy failed, so a new conversation starts with a transcript.
        step.handover = "transcript"
        opening = opening_prompt(self.context, task)
        prompt = prompts.paragraphs(opening, self._transcript(source), follow_up)
        return Handover(resume=None, prompt=prompt)

    def _follow_up(self) -> str:
        """Return what a builder is told after the first turn: to carry on, what to fix, or both."""
        feedback = self.progress.feedback
        last_step = self.progress.last_builder_step()
        was_cut_off = last_step is not None and last_step.outcome != "finished"
        if last_step is not None and not was_cut_off:
            return feedback or prompts.LOOK_AGAIN
        return prompts.paragraphs(prompts.CARRY_ON, feedback)

    def _latest_conversation(self) -> Found | None:
        """Find the newest builder's conversation that was saved. An agent that failed at once may have saved none."""
        for step in reversed(self.progress.builder_steps()):
            tool = self.context.crew.tools.get(step.tool)
            if not (tool and step.conversation):
                continue
            ref = tool.store.locate(step.conversation)
            if ref:
                return Found(tool, ref)
        return None

    def _copy(self, source: Found, tool: Tool, withhold_private: bool) -> Ref | None:
        """Copy a conversation into `tool`. Return None if that fails."""
        options = Options(self.worktree.path, refresh=True, withhold_private=withhold_private)
        try:
            copy = copy_found(source, writable(tool.name), options)
            return tool.store.locate(copy.id)
        except SegueError:
            return None

    def _transcript(self, source: Found) -> str:
        """Return the names of the changed files and, if it can be read, the end of the conversation."""
        changed = self.worktree.changed(self.progress.base, self._current_tree())
        text = f"Files changed so far: {', '.join(changed) or 'none'}"
        with suppress(SegueError):
            conversation = read(source.ref.id, tool=source.tool.name, last=MAX_TRANSCRIPT_MESSAGES)
            text += "\n\n" + render(conversation)[-MAX_TRANSCRIPT_CHARACTERS:]
        return fenced(text, f"the work of {source.tool.label} on this task, whose conversation could not be copied")

    def _allowed_commands(self) -> tuple[str, ...]:
        """Return the commands that a builder may run. Chains are split, because tools judge each part by itself."""
        commands: list[str] = []
        for chain in self.context.gate_commands:
            commands += [part.strip() for part in COMMAND_SEPARATOR.split(chain)]
        commands += self.context.settings.commands
        return tuple(command for command in dict.fromkeys(commands) if command)

    def _current_tree(self) -> str:
        """Return the git tree of the worktree's files as they are now."""
        self.worktree.reclaim(self.progress.head)
        return self.worktree.stage()
