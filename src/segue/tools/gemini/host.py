"""Recognise Gemini CLI as the caller, and resume its conversations."""

from segue.tools.host import Host
from segue.tools.store import Ref


class GeminiHost(Host):
    """Gemini CLI as a running program."""

    id_variable = "GEMINI_SESSION_ID"  # set only for hooks, not for the agent's commands
    marker = "GEMINI_CLI"
    other_variables = ("GEMINI_CLI_IN_SHELL", "GEMINI_PROJECT_DIR", "GEMINI_CWD")
    plan_flags = ("--approval-mode", "plan")
    other_mode_flags = ("--yolo", "-y")
    prompt_flag = "--prompt-interactive"

    def resume_arguments(self, ref: Ref) -> list[str]:
        """Return the arguments that open a conversation."""
        return ["--resume", ref.id]

    def takes_prompt_on_resume(self) -> bool:
        """Return false, because Gemini CLI would send the prompt before it has loaded the history."""
        return False


HOST = GeminiHost
