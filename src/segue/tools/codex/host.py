"""Codex as a running program: the variables that it sets, and how it resumes a conversation."""

from segue.core.file_lock import is_held
from segue.tools.host import Host
from segue.tools.store import Ref


class CodexHost(Host):
    """Recognises Codex as the caller, and resumes its conversations."""

    id_variable = "CODEX_THREAD_ID"
    other_variables = (
        "CODEX_SESSION_ID",
        "CODEX_VERSION",
        "CODEX_CI",
        "CODEX_SANDBOX",
        "CODEX_SANDBOX_NETWORK_DISABLED",
    )
    marks_open_conversations = True
    plan_flags = ("--sandbox", "read-only")  # no flag starts its plan mode
    other_mode_flags = ("-s", "--approve-for-me", "--yolo", "--dangerously-bypass-approvals-and-sandbox")
    prompt_flag = "--"

    def resume_arguments(self, ref: Ref) -> list[str]:
        """Return the arguments that resume the conversation."""
        return ["resume", ref.id]

    def caveats(self, ref: Ref) -> list[str]:
        """Warn about an archived conversation, which Codex refuses to resume."""
        archive = str(self.store.root / "archived_sessions")
        if ref.path.startswith(archive):
            return [f"Codex has archived this conversation. First run: codex unarchive {ref.id}"]
        return []

    def is_running(self, ref: Ref) -> bool:
        """Say whether Codex holds the thread's lock, as it does while the thread is open."""
        return is_held(self.store.root / "thread-writer-locks" / f"{ref.id}.lock")

    def has_agent(self, ref: Ref) -> bool:
        """Say whether a Codex other than the daemon is running. The daemon keeps the lock for a while after a quit."""
        from segue.core.programs_running import processes_of

        if not self.is_running(ref):
            return False
        processes = processes_of("codex")
        if not processes:  # the lock's holder cannot be seen from here
            return True
        return not all(_is_daemon(process.words) for process in processes)


def _is_daemon(words: list[str]) -> bool:
    """Tell the daemon from an editor's own server, which talks over its standard streams and ends with the editor."""
    listens_on_socket = any(word.startswith("unix://") for word in words)
    return "app-server" in words and ("daemon" in words or listens_on_socket)


HOST = CodexHost
