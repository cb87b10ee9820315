"""Find the JSON fields that no return type describes, by running the commands that build plain dicts."""

import contextlib
import io
import json
import tempfile
from pathlib import Path

from segue.cli.main import main
from tests.support import git, rich_conversation

SETTINGS = """\
participants = ["claude", "codex"]
[gate]
test = "true"
[tracker]
kind = "jira"
site = "https://example.atlassian.net"
project = "ABC"
"""

# In order: some commands show what an earlier command made. ID stands for a conversation's id.
COMMAND_LINES = [
    "--version",
    "no-such-command",
    "tools",
    "demo",
    "guard true",
    "completion bash",
    "show ID",
    "show ID --format markdown",
    "show ID --format transcript",
    "send hello --to codex",
    "inbox --agent codex",
    "checkpoint",
    "checkpoint --list",
    "archive init ../archive.git",
    "copy ID --to codex --push --yes",
    "archive pull",
    "archive list",
    "session start --host claude --type feature --work-item ABC-1",
    "session show --current",
]


def printed_json():
    """Run the commands in a new project. Return an entry for each field that they print."""
    entries = {}
    with tempfile.TemporaryDirectory() as folder:
        project = _new_project(Path(folder).resolve())
        conversation = rich_conversation(project)
        with contextlib.chdir(project):
            for line in COMMAND_LINES:
                words = [conversation.id if word == "ID" else word for word in line.split()]
                _add_fields(entries, f"segue {line} -> ", _printed_by(words))
    return entries


def _new_project(folder):
    (Path.home() / ".codex").mkdir()
    git(folder, "init", "-q", "--bare", "-b", "main", "archive.git")
    git(folder, "init", "-q", "-b", "main", "project")
    project = folder / "project"
    git(project, "config", "--global", "user.name", "Someone")
    git(project, "config", "--global", "user.email", "someone@example.com")
    (project / "segue.toml").write_text(SETTINGS)
    git(project, "add", ".")
    git(project, "commit", "-qm", "Start")
    (project / "notes.txt").write_text("uncommitted\n")
    return project


def _printed_by(words):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        main([*words, "--json"])
    return json.loads(printed.getvalue())


def _add_fields(entries, path, value):
    if isinstance(value, dict):
        for field, inner in value.items():
            entries[f"{path}.{field}"] = {}
            _add_fields(entries, f"{path}.{field}", inner)
    elif isinstance(value, list):
        for item in value:
            _add_fields(entries, f"{path}[]", item)
