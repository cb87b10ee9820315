"""What differs between Linux, macOS and Windows: programs, shells, names of folders, and what needs WSL.

Other modules ask here instead of testing the platform. The system calls that differ are beside this module, in
`file_lock.py`, `background.py`, `processes.py`, `process_tree.py` and `terminal_modes.py`.

Hooks and searches import this module, so each function imports what it needs itself.
"""

import os
import sys
from collections.abc import Mapping, Sequence

from segue.core.errors import SegueError

WSL_COMMANDS = (
    "run",
    "go",
    "runs drop",
    "task",
    "gate",
    "review",
    "close",
    "remote",
    "context",
    "tracker mutate",
    "tracker pr-sync",
)
"""The commands that Windows cannot run itself. They need POSIX process groups, or owner-only file modes."""

WSL_HINT = "Install Segue inside WSL, and run the command there."

BATCH_SUFFIXES = (".cmd", ".bat")
WINDOWS_SUFFIXES = (".com", ".exe", *BATCH_SUFFIXES)
SPECIAL_IN_BATCH = frozenset('"%!^&|<>\r\n')  # cmd.exe acts on these in a batch file's arguments
NPM_LAUNCHER = r'"%dp0%\\(?P<target>[^"%]+)"\s+%\*'  # how npm's batch file starts the real program
PLAIN_IN_POWERSHELL = r"-{1,2}[\w-]*|(?![\d-])[\w./\\:-][\w./\\:~-]*|\d[\da-f]{7}-[\da-f-]+"  # flag, name or UUID
POWERSHELL_QUOTES = "['\u2018\u2019\u201a\u201b]"  # PowerShell takes curly apostrophes for straight apostrophes


def is_linux() -> bool:
    """Say whether this is Linux, which includes WSL."""
    return sys.platform == "linux"


def is_macos() -> bool:
    """Say whether this is macOS."""
    return sys.platform == "darwin"


def is_windows() -> bool:
    """Say whether this is Windows itself, and not WSL."""
    return sys.platform == "win32"


def refuse_on_windows(activity: str) -> None:
    """Raise `unsupported` on Windows. `activity` starts the message, as in "Running checks"."""
    if is_windows():
        raise SegueError("unsupported", f"{activity} needs Linux, macOS or WSL.", WSL_HINT)


def wsl_notice() -> str:
    """Return the sentence that tells a Windows user which commands need WSL."""
    return f"On Windows, these commands need WSL: {', '.join(WSL_COMMANDS)}."


# Names of folders


def composed(path: str) -> str:
    """On macOS, join each letter with its accents (NFC). There, the joined and split forms name the same file."""
    if not is_macos() or path.isascii():
        return path
    import unicodedata

    return unicodedata.normalize("NFC", path)


def without_long_prefix(path: str) -> str:
    r"""Turn Windows' `\\?\C:\shop` into `C:\shop`, and `\\?\UNC\server\shop` into `\\server\shop`."""
    if path.startswith("\\\\?\\UNC\\"):
        return "\\" + path.removeprefix("\\\\?\\UNC")
    return path.removeprefix("\\\\?\\")


# Programs


def find_program(name: str) -> str | None:
    """Return the path of a program on the PATH, or None.

    Windows itself would look in the current folder first, and so run a repository's own `claude.cmd`. Here, only the
    absolute entries of its PATH count.
    """
    if not is_windows():
        import shutil

        return shutil.which(name)

    has_suffix = name.lower().endswith(WINDOWS_SUFFIXES)
    file_names = [name] if has_suffix else [name + suffix for suffix in WINDOWS_SUFFIXES]
    for entry in os.get_exec_path():
        for file_name in file_names:
            path = os.path.join(entry.strip('"'), file_name)
            if os.path.isabs(path) and os.path.isfile(path):
                return path
    return None


def startable(command: Sequence[str]) -> list[str]:
    """Return a command in the form to give `subprocess`. Only on Windows does the command change.

    There, the program gets its full path. A batch file passes its arguments through cmd.exe, which would run a part
    of a prompt such as "a & b". So npm's batch file is replaced by the program that it starts.

    Raises OSError if the program is missing, or if any other batch file would get such an argument.
    """
    name, *arguments = command
    if not is_windows():
        return [name, *arguments]
    program = find_program(name)
    if not program:
        raise FileNotFoundError(f"{name} is not on the PATH")
    if not program.lower().endswith(BATCH_SUFFIXES):
        return [program, *arguments]

    real_program = _behind_npm_launcher(program)
    if real_program:
        return [*real_program, *arguments]
    if any(SPECIAL_IN_BATCH.intersection(argument) for argument in arguments):
        raise OSError(f'{program} is a batch file, so its arguments cannot have a line break or any of "%!^&|<>')
    return [program, *arguments]


def _behind_npm_launcher(batch_file: str) -> list[str] | None:
    """Return the command that one of npm's batch files runs, or None for any other batch file."""
    import re

    with open(batch_file, encoding="utf-8", errors="replace") as file:
        text = file.read()
    launcher = re.search(NPM_LAUNCHER, text)
    if not launcher:
        return None
    folder = os.path.dirname(batch_file)
    target = os.path.join(folder, launcher["target"])
    if target.lower().endswith(".exe"):
        return [target]

    node = find_program(os.path.join(folder, "node")) or find_program("node")
    node_options = re.search(r'"_prog=node".*"%_prog%"([^"]*)"%dp0%', text, re.DOTALL)
    if not (node and node_options):
        return None
    return [node, *node_options[1].split(), target]


# Shells


def shell_line(command: Sequence[str], variables: Mapping[str, str | None] = {}) -> str:
    """Quote a command for the person to paste: into PowerShell on Windows, and into a POSIX shell elsewhere.

    The line first sets `variables`. A value of None unsets its variable.
    """
    if is_windows():
        statements = []
        for name, value in variables.items():
            statements.append(f"$env:{name} = {'$null' if value is None else _powershell_string(value)}")
        return "; ".join([*statements, powershell_line(command)])
    import shlex

    settings = [f"-u{name}" for name, value in variables.items() if value is None]
    settings += [f"{name}={value}" for name, value in variables.items() if value is not None]
    return shlex.join(["env", *settings, *command] if settings else command)


def in_folder(folder: str, line: str) -> str:
    """Return a line for the person's shell that goes to `folder`, and then runs the shell line `line`."""
    if is_windows():  # PowerShell 5.1 has no `&&`
        return f"cd -LiteralPath {_powershell_string(folder)} -ErrorAction Stop; {line}"
    return f"{shell_line(['cd', folder])} && {line}"


def powershell_line(command: Sequence[str]) -> str:
    """Quote a command for PowerShell. A quoted program gets `&` before it, or PowerShell would only print its name."""
    import re

    words = [word if re.fullmatch(PLAIN_IN_POWERSHELL, word) else _powershell_string(word) for word in command]
    if words[0] != command[0]:
        words.insert(0, "&")
    return " ".join(words)


def _powershell_string(text: str) -> str:
    import re

    with_doubled_quotes = re.sub(POWERSHELL_QUOTES, r"\g<0>\g<0>", text)
    return f"'{with_doubled_quotes}'"
