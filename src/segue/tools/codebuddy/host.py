"""Recognise CodeBuddy Code as the caller, and resume its conversations."""

from segue.tools.host import Host, has_live_session, unlike_a_command
from segue.tools.store import Ref


class CodeBuddyHost(Host):
    """CodeBuddy Code as a running program."""

    id_variable = "CODEBUDDY_SESSION_ID"
    other_variables = (
        "CODEBUDDY_PROJECT_DIR",
        "CODEBUDDY_CONVERSATION_MESSAGE_ID",
        "CODEBUDDY_CONVERSATION_REQUEST_ID",
        "CODEBUDDY_ROOT_REQUEST_ID",
        "CODEBUDDY_TOOL_CALL_ID",
        "CODEBUDDY_CURRENT_MODEL_ID",
        "CODEBUDDY_SERVICE_PROXY_URL",
        "CODEBUDDY_ARTIFACTS",
        "CLAUDE_SESSION_ID",
        "CLAUDE_PROJECT_DIR",
    )
    marks_open_conversations = True
    plan_flags = ("--permission-mode", "plan")
    other_mode_flags = ("--dangerously-skip-permissions", "-y")
    prompt_flag = "--"

    def resume_arguments(self, ref: Ref) -> list[str] | None:
        """Return the arguments that open a conversation."""
        return ["--resume", ref.id]

    def is_running(self, ref: Ref) -> bool:
        """Say whether a live process has the conversation open."""
        return has_live_session(self.store.root, ref.id)

    def prompt_arguments(self, prompt: str) -> list[str]:
        """Return the arguments that send a prompt. The program looks for its own commands even after `--`."""
        return super().prompt_arguments(unlike_a_command(prompt))


HOST = CodeBuddyHost
