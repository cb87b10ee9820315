"""Claude Code as a running program: the variables that it sets, and how it resumes a conversation."""

from segue.tools.host import Host, has_live_session, unlike_a_command
from segue.tools.store import Ref


class ClaudeHost(Host):
    """Recognises Claude Code as the caller, and resumes its conversations."""

    id_variable = "CLAUDE_CODE_SESSION_ID"
    marker = "CLAUDECODE"
    other_variables = (
        "CLAUDE_CODE_ENTRYPOINT",
        "CLAUDE_CODE_MESSAGING_TOKEN",
        "CLAUDE_CODE_MESSAGING_SOCKET",
        "CLAUDE_CODE_CHILD_SESSION",
        "CLAUDE_PID",
        "CLAUDE_PROJECT_DIR",
        "AI_AGENT",
    )
    marks_open_conversations = True
    resumes_in_any_folder = True
    plan_flags = ("--permission-mode", "plan")
    other_mode_flags = ("--dangerously-skip-permissions",)
    prompt_flag = "--"

    def resume_arguments(self, ref: Ref) -> list[str]:
        """Return the arguments that resume the conversation. Claude Code finds an id in any project folder."""
        return ["--resume", ref.id]

    def is_running(self, ref: Ref) -> bool:
        """Say whether a live Claude Code process has the conversation open."""
        return has_live_session(self.store.root, ref.id)

    def prompt_arguments(self, prompt: str) -> list[str]:
        """Return the arguments that send a prompt. The program looks for its own commands even after `--`."""
        return super().prompt_arguments(unlike_a_command(prompt))


HOST = ClaudeHost
