"""Look for secrets and private context in commits, before they leave this machine."""

import os
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from segue.conversation.private import KIND
from segue.conversation.secrets import Redactor
from segue.core.errors import SegueError
from segue.core.git import ask, git
from segue.work.discovery.secrets import GUESSES, SAMPLES
from segue.work.discovery.syntax import CODE, MARKDOWN

MAX_TEXT = "16m"
MESSAGE = "a commit's message"


def require_no_secrets(
    root: Path, head: str, step: str, *, since: str | None = None, message: str = "", only_context: bool = False
) -> None:
    """Each commit that the origin lacks is read, since a secret that was taken out again would still be pushed."""
    found: dict[str, set[str]] = {}
    for name, text in _added(root, [head, "--not", "--remotes=origin", *filter(None, [since])], message):
        (redactor := Redactor(os.environ)).text(text)
        # In code, tests and prose, what only a name suggests is nearly always a variable or an example.
        is_wordy = name == MESSAGE or Path(name).suffix.lower() in (*CODE, *MARKDOWN) or SAMPLES.search(name)
        kinds = {kind for kind in redactor.found if not (is_wordy and kind in GUESSES)}
        if kinds := kinds & {KIND} if only_context else kinds:
            found.setdefault(name, set()).update(kinds)
    if not found:
        return
    places = "; ".join(f"{name} ({', '.join(sorted(kinds))})" for name, kinds in list(found.items())[:20])
    what, hint = "private context", "Take it out, of earlier commits too, or have git ignore the file."
    if not any(KIND in kinds for kinds in found.values()):
        what, hint = "a secret", f"{hint} If it is none, push it yourself, or close with --allow-secrets."
    raise SegueError("secret_found", f"This looks like {what}, so nothing was {step}: {places}.", hint)


def _added(root: Path, span: list[str], message: str) -> Iterator[tuple[str, str]]:
    """With what a merge added of its own. From an empty work tree, so that no attribute makes text pass for binary."""
    with tempfile.TemporaryDirectory() as empty:
        own = {"GIT_DIR": ask(root, "rev-parse", "--absolute-git-dir") or "", "GIT_WORK_TREE": empty}
        own["GIT_INDEX_FILE"] = f"{empty}/index"

        def log(*options: str) -> str:
            words = ("-c", f"core.bigFileThreshold={MAX_TEXT}", "log", "--ignore-missing", *options, *span, "--")
            return git(empty, *words, variables=own).decode(errors="replace")

        yield MESSAGE, f"{message}\n{log('--format=%B')}"
        patches = log("--cc", "-U0", "--format=", "--no-color", "--no-ext-diff", "--no-textconv", "--no-prefix")
    for patch in re.split(r"(?m)^diff --(?:git|cc) ", patches):
        if lines := re.findall(r"(?m)^\+(.*)", patch):
            yield lines[0].removeprefix("++ ").strip('\t"'), "\n".join(lines[1:])
