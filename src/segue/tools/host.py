"""The base class for a tool as a running program: whether it called Segue, whether it is running, how it resumes."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import ClassVar

from segue.core.processes import is_alive
from segue.core.system import is_windows
from segue.tools.store import Ref, Store


class Host(ABC):
    """Recognises a tool by the environment variables that its agent sets for the commands that it runs."""

    id_variable: ClassVar[str | None] = None
    """The variable that holds the conversation's id."""

    marker: ClassVar[str | None] = None
    """A variable that identifies the tool even when there is no id."""

    other_variables: ClassVar[tuple[str, ...]] = ()
    """The other variables that the agent sets. Another agent must not inherit them."""

    borrowed_variables: ClassVar[tuple[str, ...]] = ()
    """The variables of another tool that the agent also sets, as a fork does. They do not identify that tool."""

    settings_variables: ClassVar[tuple[str, ...]] = ()
    """The variables with which a user sets the program up. `scripts/reference` has Codex pass them to Segue."""

    marks_open_conversations: ClassVar[bool] = False
    """Whether the tool leaves a mark on each conversation that it has open, even an idle conversation."""

    resumes_in_any_folder: ClassVar[bool] = False
    """Whether the program, started in another folder, finds a conversation by its id and then works in that folder."""

    plan_flags: ClassVar[tuple[str, ...]] = ()
    """The flags that start the program in its plan or read-only mode, if it has such a mode."""

    other_mode_flags: ClassVar[tuple[str, ...]] = ()
    """The other flags that choose a mode, and so cannot be combined with `plan_flags`."""

    prompt_flag: ClassVar[str | None] = None
    """The flag that takes a first prompt. It is "--" if the prompt is a plain argument, and None if there is no way."""

    def __init__(self, store: Store) -> None:
        self.store = store

    @abstractmethod
    def resume_arguments(self, ref: Ref) -> list[str] | None:
        """Return the program's arguments that open the conversation, or None if the user picks it in an application."""

    def launch_arguments(
        self, ref: Ref | None, prompt: str | None = None, plan_mode: bool = False, flags: Sequence[str] = ()
    ) -> list[str] | None:
        """Return the program's arguments that open the conversation `ref`, or a new conversation if `ref` is None.

        `prompt` is sent first, and `flags` are the person's own flags for the program. The prompt is left out if the
        tool cannot take it: see `takes_prompt_on_resume`. Returns None if no command opens the conversation.
        """
        opening = self.resume_arguments(ref) if ref else []
        if opening is None:
            return None
        arguments = list(opening)
        if plan_mode and not self.sets_mode(flags):
            arguments += self.plan_arguments()
        arguments += flags
        if prompt and (ref is None or self.takes_prompt_on_resume()):
            arguments += self.prompt_arguments(prompt)
        return arguments

    def takes_prompt_on_resume(self) -> bool:
        """Say whether the program can resume a conversation and send a prompt, with the history, in one command."""
        return self.prompt_flag is not None

    def plan_arguments(self) -> list[str]:
        """Return the arguments that start the program in its plan or read-only mode. Empty if there are none."""
        return list(self.plan_flags)

    def sets_mode(self, flags: Sequence[str]) -> bool:
        """Say whether the person's flags choose a mode themselves. Some programs refuse a flag that is given twice."""
        names = {flag.partition("=")[0] for flag in flags}
        return any(flag in names for flag in (*self.plan_flags[:1], *self.other_mode_flags))

    def prompt_arguments(self, prompt: str) -> list[str]:
        """Return the last arguments of a command that sends `prompt`. A leading dash does not make it a flag."""
        if self.prompt_flag is None:
            return []
        if self.prompt_flag == "--":
            return ["--", prompt]
        return [f"{self.prompt_flag}={prompt}"]

    def is_caller(self, environ: Mapping[str, str]) -> bool:
        """Say whether the environment shows that this tool's agent started the current command."""
        has_marker = self.marker and environ.get(self.marker)
        has_id = self.id_variable and environ.get(self.id_variable)
        return bool(has_id or has_marker)

    def calling_id(self, environ: Mapping[str, str]) -> str | None:
        """Return the id of the conversation that started the current command, if the environment names it."""
        if not self.id_variable:
            return None
        return environ.get(self.id_variable) or None

    def is_running(self, ref: Ref) -> bool:
        """Say whether an agent is known to have the conversation open."""
        return False

    def knows_what_is_open(self) -> bool:
        """Say whether `is_running` notices every open conversation. No tool's marks are verified on Windows."""
        return self.marks_open_conversations and not is_windows()

    def has_agent(self, ref: Ref) -> bool:
        """Say whether an agent may still go on working in the conversation, so that the person should quit it."""
        return self.is_running(ref)

    def caveats(self, ref: Ref) -> list[str]:
        """Return what the user must do before the conversation can be resumed."""
        return []

    def variables(self) -> list[str]:
        """Return the names of all the variables that the agent sets."""
        names = (self.id_variable, self.marker, *self.other_variables, *self.borrowed_variables)
        return [name for name in names if name]


def unlike_a_command(prompt: str) -> str:
    """Add a space to a prompt of one word, such as "update", which a program could take for one of its commands."""
    return prompt if " " in prompt else f"{prompt} "


def has_live_session(root: Path, conversation_id: str) -> bool:
    """Say whether a live process has the conversation open.

    This is for Claude Code and CodeBuddy, which keep a `sessions/<pid>.json` for each of their processes.
    """
    # Imported here, because every command that asks who called it imports this module.
    from segue.core.coerce import as_dict, as_int
    from segue.core.jsonl import loads

    for path in root.glob("sessions/*.json"):
        try:
            process = as_dict(loads(path.read_bytes()))
        except OSError:  # the process ended just now
            continue
        if process.get("sessionId") == conversation_id and is_alive(as_int(process.get("pid"))):
            return True
    return False
