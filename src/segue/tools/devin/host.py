"""Resume a Devin CLI conversation, and tell whether it is open."""

from pathlib import Path

from segue.core.processes import is_alive
from segue.tools.devin.store import main_id
from segue.tools.host import Host
from segue.tools.store import Ref


class DevinHost(Host):
    """Devin CLI, as a program that a person works in."""

    def resume_arguments(self, ref: Ref) -> list[str]:
        """Return the arguments that resume the conversation. A sub-agent resumes as its parent."""
        return ["--resume", main_id(ref)]

    def is_running(self, ref: Ref) -> bool:
        """Say whether Devin has the conversation open, by the process id that it leaves in a lock file."""
        try:
            lock = Path(ref.path).with_name("session_locks") / f"{main_id(ref)}.lock"
            return is_alive(int(lock.read_bytes()))
        except (OSError, ValueError):
            return False


HOST = DevinHost
