"""Recognise Copilot CLI as the caller, and resume its conversations."""

from segue.core.processes import is_alive
from segue.tools.copilot.store import CONVERSATIONS
from segue.tools.host import Host
from segue.tools.store import Ref


class CopilotHost(Host):
    """Copilot CLI as a running program."""

    id_variable = "COPILOT_AGENT_SESSION_ID"
    marker = "COPILOT_CLI"
    other_variables = ("COPILOT_CLI_BINARY_VERSION", "COPILOT_CLI_RESOLVED_DIST_DIR", "COPILOT_PROJECT_DIR")
    marks_open_conversations = True
    plan_flags = ("--plan",)
    other_mode_flags = ("--mode", "--autopilot")
    prompt_flag = "--interactive"

    def resume_arguments(self, ref: Ref) -> list[str]:
        """Return the arguments that open a conversation."""
        return [f"--resume={ref.id}"]

    def is_running(self, ref: Ref) -> bool:
        """Say whether a live process has an `inuse.<pid>.lock` file in the conversation's folder."""
        folder = self.store.root / CONVERSATIONS / ref.id
        for lock in folder.glob("inuse.*.lock"):
            pid = lock.stem.removeprefix("inuse.")
            if pid.isdecimal() and is_alive(int(pid)):
                return True
        return False


HOST = CopilotHost
