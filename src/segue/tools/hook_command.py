"""The shell command that runs one of Segue's hooks.

The command always exits 0, because some tools deny every call once a hook's program has gone missing.
"""

from collections.abc import Sequence
from typing import Literal

from segue.core.system import is_windows, powershell_line

Shell = Literal["bash", "powershell"]

# Windows PowerShell 5.1 cannot parse `|| true`. This ending works there and in a POSIX shell. cmd.exe passes the
# three words on as arguments, which a hook ignores.
PORTABLE_ENDING = " ; exit 0"
POSIX_ENDING = " || true"


def shared_command(words: Sequence[str]) -> str:
    """Return the command for a project's files, which every platform reads. No word may need quotes."""
    return " ".join(words) + PORTABLE_ENDING


def own_command(words: Sequence[str], windows_shell: Shell) -> str:
    """Return the command for the user's own settings. On Windows, it is quoted for `windows_shell`."""
    import shlex

    if not is_windows():
        return shlex.join(words) + POSIX_ENDING
    with_slashes = [word.replace("\\", "/") for word in words]  # Git Bash would drop a backslash
    quote = powershell_line if windows_shell == "powershell" else shlex.join
    return quote(with_slashes) + PORTABLE_ENDING


def earlier_commands(words: Sequence[str]) -> list[str]:
    """Return the commands that Segue 0.1.0 wrote: on Linux and macOS, and on Windows."""
    import shlex

    quoted_for_windows = [f'"{word}"' if " " in word else word for word in words]
    return [shlex.join(words) + POSIX_ENDING, " ".join(quoted_for_windows).replace("\\", "/")]


def needs_quotes(program: str) -> bool:
    """Say whether a Windows path needs quotes, which Git Bash and PowerShell write differently."""
    return not (program.isascii() and all(character.isalnum() or character in "\\/:._-" for character in program))
