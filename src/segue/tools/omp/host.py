"""Oh My Pi as a running program: the variables that it sets, and how it resumes a conversation."""

from segue.tools.host import Host, unlike_a_command
from segue.tools.store import Ref


class OmpHost(Host):
    """Recognises Oh My Pi as the caller, and resumes its conversations."""

    marker = "OMPCODE"
    other_variables = ("AGENT",)
    borrowed_variables = ("CLAUDECODE",)
    prompt_flag = "--"

    def resume_arguments(self, ref: Ref) -> list[str]:
        """Return the arguments that resume the conversation. A path works from anywhere."""
        return ["--resume", ref.path or ref.id]

    def prompt_arguments(self, prompt: str) -> list[str]:
        """Return the arguments that send a prompt."""
        return super().prompt_arguments(unlike_a_command(prompt))


HOST = OmpHost
