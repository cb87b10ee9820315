"""Grok Build as a running program: the variables that it sets, what it has open, and how it resumes."""

from pathlib import Path

from segue.core.coerce import as_int, as_text, dicts
from segue.core.processes import is_alive
from segue.tools.host import Host, unlike_a_command
from segue.tools.store import Ref


class GrokHost(Host):
    """Recognises Grok Build as the caller, and resumes its conversations."""

    id_variable = "GROK_SESSION_ID"
    settings_variables = ("XAI_API_KEY", "GROK_DISABLE_AUTOUPDATER")
    plan_flags = ("--permission-mode", "plan")
    other_mode_flags = ("--always-approve", "--yolo")
    prompt_flag = "--"

    def resume_arguments(self, ref: Ref) -> list[str]:
        """Return the arguments that resume the conversation."""
        return ["--resume", ref.id]

    def prompt_arguments(self, prompt: str) -> list[str]:
        """Return the arguments that send a prompt."""
        return super().prompt_arguments(unlike_a_command(prompt))

    def is_running(self, ref: Ref) -> bool:
        """Say whether a screen has the conversation open. A headless run leaves no such mark."""
        return any(is_alive(pid) for pid, open_id in open_on_screens(self.store.root) if open_id == ref.id)


def open_on_screens(root: Path) -> list[tuple[int, str]]:
    """Return the process and the id of each conversation that is marked as open. A crash leaves its marks."""
    # Imported here, because every command that asks who called it imports this module.
    from segue.core.jsonl import loads

    try:
        marks = dicts(loads((root / "active_sessions.json").read_bytes()))
    except OSError:
        return []
    return [(as_int(mark.get("pid")), as_text(mark.get("session_id"))) for mark in marks]


HOST = GrokHost
