"""Look for secrets and private context in commits, before they leave this machine."""

import os
import re
from pathlib import Path

from segue.conversation.secrets import Redactor
from segue.core.errors import SegueError
from segue.core.git import git
from segue.work.discovery.secrets import GUESSES, SAMPLES
from segue.work.discovery.syntax import CODE, MARKDOWN


def require_no_secrets(root: Path, commits: list[str], start: str | None, step: str) -> None:
    """Each unpushed commit since `start` is read, since a secret that was taken out again would still be pushed."""
    options = ("-p", "-U0", "--format=", "--no-color", "--no-ext-diff", "--no-textconv", "--no-prefix")
    span = [*commits, "--not", "--remotes", *filter(None, [start])]
    patches = git(root, "log", "--ignore-missing", *options, *span, "--").decode(errors="replace")
    found: dict[str, set[str]] = {}
    for patch in re.split(r"(?m)^diff --git ", patches):
        heading, *added = re.findall(r"(?m)^\+(.*)", patch) or [""]
        name, redactor = heading.removeprefix("++ ").strip('\t"'), Redactor(os.environ)
        redactor.text("\n".join(added))
        # In code, tests and prose, what only a name suggests is nearly always a variable or an example.
        is_wordy = Path(name).suffix.lower() in (*CODE, *MARKDOWN) or SAMPLES.search(name)
        if kinds := {kind for kind in redactor.found if not (is_wordy and kind in GUESSES)}:
            found.setdefault(name, set()).update(kinds)
    if found:
        places = "; ".join(f"{name} ({', '.join(sorted(kinds))})" for name, kinds in list(found.items())[:20])
        hint = "Take it out, of earlier commits too, or have git ignore the file. If it is none: close --allow-secrets"
        raise SegueError("secret_found", f"This looks like a secret, so nothing was {step}: {places}.", hint)
