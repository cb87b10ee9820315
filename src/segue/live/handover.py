"""Work out how to start each agent: on which conversation, with which prompt, and with which flags."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from segue.conversation.labels import short_id
from segue.conversation.overview import Source
from segue.core.errors import SegueError
from segue.history.carry import carry
from segue.history.drafting import contents_of
from segue.history.stores import find
from segue.history.threads.visiting import resume
from segue.live.agent import Start
from segue.live.notices import Notices
from segue.tools.store import Ref
from segue.tools.tool import Tool
from segue.tools.watch import has_flag

CARRY_ON = "Continue the work from where it stopped at the usage limit."


class Switch(NamedTuple):
    """One handover at a usage limit: the conversation that hit the limit, and the conversation that carried it on."""

    source: Source
    target: Source


class Handovers:
    """Makes the handovers of one `segue open`, and lists them in `switches`. `flags` are for the `first` tool."""

    def __init__(self, first: Tool, flags: Sequence[str], notices: Notices) -> None:
        self.switches: list[Switch] = []
        self._first = first
        self._first_flags = flags
        self._notices = notices

    def new_conversation(self, prompt: str | None) -> Start:
        """Return the first agent's start in the current folder."""
        flags = [*self._first.flags, *self._first_flags]
        return Start(self._first, os.getcwd(), prompt=prompt, flags=flags)

    def current_thread(self, prompt: str | None) -> Start:
        """Return the first agent's start on this workspace's current thread, which is copied if it is elsewhere."""
        thread = resume(restore=False)
        ref = find(thread.id, thread.tool).ref
        if thread.tool == self._first.name:
            self._warn_of(thread.warnings)
            flags = self._flags_to_resume(self._first)
            start = Start(self._first, thread.workspace, ref, plan_mode=thread.plan_mode, flags=flags)
        else:
            start = self._copy_into(self._first, ref)
        return self._with_prompt(start, prompt) if prompt else start

    def reopen(self, limited: Start, conversation: Ref) -> Start:
        """Return the start that opens a conversation again in its own tool, and sends nothing."""
        tool = limited.tool
        return limited._replace(ref=conversation, prompt=None, flags=self._flags_to_resume(tool))

    def resume_after_reset(self, reopened: Start) -> Start:
        """Return the start that carries a conversation on in its own tool, in plan mode if it stopped in plan mode."""
        assert reopened.ref
        contents = contents_of(find(reopened.ref.id, reopened.ref.tool))
        return self._with_prompt(reopened._replace(plan_mode=contents.plan_mode), CARRY_ON)

    def hand_over(self, limited: Start, target: Tool) -> Start:
        """Copy the conversation that hit a limit into `target`, and return the start that carries it on there."""
        assert limited.ref
        start = self._copy_into(target, limited.ref)
        assert start.ref
        self.switches.append(Switch(source=Source(*limited.ref.key), target=Source(*start.ref.key)))
        self._notices.say(f"Handed the conversation to {target.label}, as {short_id(start.ref.id)}.")
        return self._with_prompt(start, CARRY_ON)

    def _copy_into(self, target: Tool, conversation: Ref) -> Start:
        copy = carry(target.name, conversation.id, tool=conversation.tool)
        self._warn_of(copy.warnings)
        ref = target.store.locate(copy.id)
        if not ref:
            raise SegueError("not_found", f"The copy {copy.id} is not in {target.label}'s store.")
        return Start(target, copy.workspace, ref, plan_mode=copy.plan_mode, flags=self._flags_to_resume(target))

    def _with_prompt(self, start: Start, prompt: str) -> Start:
        """Add a first prompt if that is safe, or else tell the person what to do."""
        tool = start.tool
        to_type = "continue" if prompt == CARRY_ON else prompt
        reason = _why_plan_mode_is_lost(start)
        if reason:  # a prompt would set the agent to work with edits allowed
            advice = f"{reason} When it has opened, choose plan mode and type:"
        elif not tool.host.takes_prompt_on_resume():
            advice = f"{tool.label} cannot safely take a first prompt. When it has opened, type:"
        else:
            return start._replace(prompt=prompt)
        self._notices.leave_time_to_read(f"{advice} {to_type}")
        return start

    def _warn_of(self, warnings: list[str]) -> None:
        for warning in warnings:
            self._notices.warn(warning)

    def _flags_to_resume(self, tool: Tool) -> list[str]:
        """Return the person's flags for a tool, without those that would choose another conversation."""
        flags = list(tool.flags)
        if tool.name == self._first.name:
            flags += self._first_flags

        kept = []
        may_be_its_value = False
        for word in flags:
            if has_flag([word], *tool.watch_class.conversation_flags):
                may_be_its_value = "=" not in word
                continue
            is_its_value = may_be_its_value and not word.startswith("-")
            may_be_its_value = False
            if not is_its_value:
                kept.append(word)
        return kept


def _why_plan_mode_is_lost(start: Start) -> str | None:
    """Say why a conversation that stopped in plan mode will open in another mode, or return None if it will not."""
    if not start.plan_mode:
        return None
    tool = start.tool
    plan_arguments = tool.host.plan_arguments()
    if not plan_arguments:
        return f"{tool.label} cannot be started in plan mode."

    flag_words = {word for flag in start.flags for word in flag.split("=", 1)}
    flags_choose_plan_mode = flag_words.issuperset(plan_arguments)
    if tool.host.sets_mode(start.flags) and not flags_choose_plan_mode:
        return f"The conversation stopped in plan mode, but your flags start {tool.label} in another mode."
    return None
