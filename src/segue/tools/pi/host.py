"""Pi as a running program: the variables that it sets, and how it resumes a conversation."""

from segue.tools.host import Host
from segue.tools.store import Ref


class PiHost(Host):
    """Recognises Pi as the caller, and resumes its conversations."""

    id_variable = "PI_SESSION_ID"
    marker = "PI_CODING_AGENT"
    other_variables = ("PI_SESSION_FILE", "PI_PROVIDER", "PI_MODEL", "PI_REASONING_LEVEL", "AI_AGENT")
    plan_flags = ("--tools", "read,grep,find,ls")  # Pi has no plan mode, and its help calls this read-only
    other_mode_flags = ("-t",)
    prompt_flag = "--"

    def resume_arguments(self, ref: Ref) -> list[str]:
        """Return the arguments that resume the conversation.

        A path works from anywhere. Given an id that is not in the workspace's own folder, Pi offers to fork instead.
        """
        return ["--session", ref.path or ref.id]

    def prompt_arguments(self, prompt: str) -> list[str]:
        """Return the arguments that send a prompt. Pi takes an argument that begins with `@` for a file's name."""
        return super().prompt_arguments(f" {prompt}" if prompt.startswith("@") else prompt)


HOST = PiHost
