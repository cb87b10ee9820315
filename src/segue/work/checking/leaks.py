"""Look for secrets and private context in commits, before they leave this machine."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from segue.conversation.private import KIND as PRIVATE_CONTEXT
from segue.conversation.secrets import Redactor
from segue.core.errors import SegueError
from segue.core.git import git
from segue.core.wording import list_names
from segue.work.discovery.secrets import GUESSES, SAMPLES
from segue.work.discovery.syntax import CODE, MARKDOWN

MAX_TEXT_BYTES = 16 * 1024 * 1024
BINARY_TEST_BYTES = 8000  # Git takes a file for binary if it has a NUL this early.
# Print only the changed lines, whatever the user's settings. With --cc, also print what a merge itself added.
PATCH_OPTIONS = "--cc --root -U0 --format= --full-index --no-color --no-ext-diff --no-textconv --no-prefix".split()
BINARY_PATCH = r"(?m)^index (?P<old>\S+)\.\.(?P<new>\w+).*\n(?:.*\n)*?Binary files (?:.*? and (?P<name>.*) )?differ$"
COMMIT_MESSAGE = "a commit's message"


def require_no_secrets(
    root: Path, head: str, step: str, *, since: str | None = None, message: str = "", only_context: bool = False
) -> None:
    """Raise `secret_found` if the history of `head` adds a secret or private context that the origin lacks.

    Every commit is read, since a secret that a later commit removed would still be pushed. The history of `since` is
    skipped, and `message` is searched too. With `only_context`, secrets are allowed. The error says that nothing was
    `step`, such as "pushed".
    """
    revisions = [head, "--not", "--remotes=origin"]
    if since:
        revisions.append(since)

    kinds_by_place: dict[str, set[str]] = {}
    for place, text in _added_texts(root, revisions, message):
        kinds = _kinds_of_secret(place, text)
        if only_context:
            kinds &= {PRIVATE_CONTEXT}
        if kinds:
            kinds_by_place.setdefault(place, set()).update(kinds)
    if kinds_by_place:
        raise _secret_found(kinds_by_place, step)


def _kinds_of_secret(place: str, text: str) -> set[str]:
    """Return the kinds of secret in `text`, which was added to the file or message `place`."""
    redactor = Redactor(os.environ)
    redactor.text(text)
    kinds = set(redactor.found)
    # In code, tests and prose, what only a name suggests is nearly always a variable or an example.
    is_code_or_prose = place == COMMIT_MESSAGE or Path(place).suffix.lower() in (*CODE, *MARKDOWN)
    if is_code_or_prose or SAMPLES.search(place):
        return kinds.difference(GUESSES)
    return kinds


def _secret_found(kinds_by_place: dict[str, set[str]], step: str) -> SegueError:
    descriptions = [f"{place} ({', '.join(sorted(kinds))})" for place, kinds in kinds_by_place.items()]
    places = list_names(descriptions, separator="; ")
    hint = "Remove it, from earlier commits too, or have git ignore the file."
    if any(PRIVATE_CONTEXT in kinds for kinds in kinds_by_place.values()):
        what = "private context"
    else:
        what = "a secret"
        hint += " If it is not a secret, push it yourself, or close with --allow-secrets."
    return SegueError("secret_found", f"This looks like {what}, so nothing was {step}: {places}.", hint)


def _added_texts(root: Path, revisions: list[str], message: str) -> Iterator[tuple[str, str]]:
    """Yield each place and the text added there: first the commit messages, then each file of each commit."""

    def log(*options: str) -> str:
        size_limit = f"core.bigFileThreshold={MAX_TEXT_BYTES}"
        output = git(root, "-c", size_limit, "log", "--ignore-missing", *options, *revisions, "--")
        return output.decode(errors="replace")

    yield COMMIT_MESSAGE, f"{message}\n{log('--format=%B')}"
    for patch in re.split(r"(?m)^diff --(?:git|cc) ", log(*PATCH_OPTIONS)):
        if plus_lines := re.findall(r"(?m)^\+(.*)", patch):
            header, *added_lines = plus_lines  # The header is "+++ NAME".
            name = header.removeprefix("++ ").strip('\t"')
            yield name, "\n".join(added_lines)
        else:
            yield from _text_shown_as_binary(root, patch)


def _text_shown_as_binary(root: Path, patch: str) -> Iterator[tuple[str, str]]:
    """Yield the name and added lines of a text file that git shows as binary, because an attribute says so."""
    match = re.search(BINARY_PATCH, patch)
    if not match:
        return
    new_lines = _lines_of_blob(root, match["new"])
    if not new_lines:
        return
    old_lines: set[str] = set()
    for blob in match["old"].split(","):  # A merge has one for each parent.
        old_lines.update(_lines_of_blob(root, blob))
    added_lines = [line for line in new_lines if line not in old_lines]
    name = match["name"] or patch.partition("\n")[0]
    yield name.strip('"'), "\n".join(added_lines)


def _lines_of_blob(root: Path, blob: str) -> list[str]:
    """Return the lines of a blob. An absent, oversized or truly binary blob has none."""
    is_absent = not blob.strip("0")
    if is_absent or int(git(root, "cat-file", "-s", blob)) > MAX_TEXT_BYTES:
        return []
    content = git(root, "cat-file", "blob", blob)
    if b"\0" in content[:BINARY_TEST_BYTES]:
        return []
    return content.decode(errors="replace").split("\n")
