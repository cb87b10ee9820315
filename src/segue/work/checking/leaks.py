"""Look for secrets and private context in commits, before they leave this machine."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from segue.conversation.private import KIND
from segue.conversation.secrets import Redactor
from segue.core.errors import SegueError
from segue.core.git import git
from segue.work.discovery.secrets import GUESSES, SAMPLES
from segue.work.discovery.syntax import CODE, MARKDOWN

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
    """As text whatever the attributes say, and with what a merge added of its own."""

    def log(*options: str) -> str:
        return git(root, "log", "--ignore-missing", *options, *span, "--").decode(errors="replace")

    yield MESSAGE, f"{message}\n{log('--format=%B')}"
    patches = log("--cc", "-U0", "--text", "--format=", "--no-color", "--no-ext-diff", "--no-textconv", "--no-prefix")
    for patch in re.split(r"(?m)^diff --(?:git|cc) ", patches):
        if "\0" not in patch and (lines := re.findall(r"(?m)^\+(.*)", patch)):
            yield lines[0].removeprefix("++ ").strip('\t"'), "\n".join(lines[1:])
