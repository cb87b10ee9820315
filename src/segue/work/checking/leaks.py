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

MAX_TEXT = 16 << 20
PATCHES = "--cc --root -U0 --format= --full-index --no-color --no-ext-diff --no-textconv --no-prefix"
BINARY = r"(?m)^index (?P<old>\S+)\.\.(?P<blob>\w+).*\n(?:.*\n)*?Binary files (?:.*? and (?P<name>.*) )?differ$"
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
    """With what a merge added of its own."""

    def log(*options: str) -> str:
        words = ("-c", f"core.bigFileThreshold={MAX_TEXT}", "log", "--ignore-missing", *options, *span, "--")
        return git(root, *words).decode(errors="replace")

    yield MESSAGE, f"{message}\n{log('--format=%B')}"
    for patch in re.split(r"(?m)^diff --(?:git|cc) ", log(*PATCHES.split())):
        if lines := re.findall(r"(?m)^\+(.*)", patch):
            yield lines[0].removeprefix("++ ").strip('\t"'), "\n".join(lines[1:])
        elif (found := re.search(BINARY, patch)) and (lines := _lines_of(root, found["blob"])):
            known = {line for blob in found["old"].split(",") for line in _lines_of(root, blob)}
            added = (line for line in lines if line not in known)
            yield (found["name"] or patch.partition("\n")[0]).strip('"'), "\n".join(added)


def _lines_of(root: Path, blob: str) -> list[str]:
    """An attribute can make text pass for binary. Git's own test is for a NUL in the first 8,000 bytes."""
    if not blob.strip("0") or int(git(root, "cat-file", "-s", blob)) > MAX_TEXT:
        return []
    content = git(root, "cat-file", "blob", blob)
    return [] if b"\0" in content[:8000] else content.decode(errors="replace").split("\n")
