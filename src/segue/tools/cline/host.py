"""Recognise Cline as the caller, and resume its conversations."""

from segue.tools.host import Host, unlike_a_command
from segue.tools.store import Ref


class ClineHost(Host):
    """Cline as a running program."""

    marker = "CLINE_CONNECTOR_CLI_LAUNCH"
    plan_flags = ("--plan",)
    other_mode_flags = ("-p", "--act", "--yolo", "-y")
    prompt_flag = "--"

    def resume_arguments(self, ref: Ref) -> list[str]:
        """Return the arguments that open a conversation."""
        return ["--id", ref.id]

    def takes_prompt_on_resume(self) -> bool:
        """Say no, because Cline ignores a prompt beside `--id`."""
        return False

    def prompt_arguments(self, prompt: str) -> list[str]:
        """Return the arguments that send a prompt on screen. Without `--tui`, Cline would run headless."""
        return ["--tui", *super().prompt_arguments(unlike_a_command(prompt))]


HOST = ClineHost
