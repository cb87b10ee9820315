"""Conversations that edit files, and commits at chosen times."""

import os
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

import segue
from tests.support import ClaudeFile, answer, call, git

TOTAL = """\
def total_price(items, discount):
    subtotal = sum(item.price for item in items)
    return round(subtotal * (1 - discount), 2)
"""
SHIPPING = """\
def shipping_cost(weight_in_grams):
    started_kilos = math.ceil(weight_in_grams / 1000)
    return BASE_RATE + started_kilos * KILO_RATE
"""


def ago(hours):
    return datetime.now(UTC) - timedelta(hours=hours)


class Agent(ClaudeFile):
    """A Claude Code conversation that began with one prompt. Its calls change no file."""

    def __init__(self, workspace, prompt="Add the total", hours_ago=5, **rest):
        super().__init__(workspace, at=ago(hours_ago), **rest)
        self.user(prompt)

    def use(self, tool, name, output="Done", is_error=False, **input):
        id = f"toolu_{uuid.uuid4().hex[:20]}"
        separator = "\\" if "\\" in str(self.workspace) else "/"
        self.assistant(call(id, tool, file_path=f"{self.workspace}{separator}{name}", **input))
        return self.user([answer(id, output, is_error=is_error)])

    def write(self, name, content, **rest):
        return self.use("Write", name, content=content, **rest)

    def edit(self, name, old, new, **rest):
        return self.use("Edit", name, old_string=old, new_string=new, **rest)

    def read(self, name, content):
        numbered = [f"{number:>6}→{line}" for number, line in enumerate(content.splitlines(), 1)]
        return self.use("Read", name, output="\n".join(numbered))


def commit(folder, subject="Change", files=None, hours_ago=1, at=None, options=()):
    """Write the files, commit everything, and return the commit's id."""
    for name, content in (files or {}).items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_text(content)
    time = (at or ago(hours_ago)).isoformat(timespec="seconds")
    git(folder, "add", "-A")
    dates = {"GIT_AUTHOR_DATE": time, "GIT_COMMITTER_DATE": time}
    git(folder, "commit", "-q", "--allow-empty", "-m", subject, *options, env=os.environ | dates)
    return git(folder, "rev-parse", "HEAD")


def runs(path="cart.py", **options):
    """(start, end, conversation, rule) for each run of a file."""
    found = []
    for run in segue.blame(path, **options).runs:
        credit = run.conversation
        found.append((run.start, run.end, credit and credit.id, credit and credit.rule))
    return found


def behind(commit_id="HEAD", **options):
    """(conversation, lines, rule) for each conversation behind a commit."""
    return [(credit.id, credit.lines, credit.rule) for credit in segue.blame_commit(commit_id, **options).conversations]
