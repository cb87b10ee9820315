import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

import segue
from segue.history.stores import find
from tests.support import ClaudeFile


class Desk:
    """Takes turns in Claude Code's and Codex's files, as those tools would. Each record is later than the last."""

    def __init__(self, workspace):
        self.workspace = workspace
        self.now = datetime.now(UTC) - timedelta(hours=1)

    def start(self, *prompts):
        """Begin a conversation in Claude Code."""
        file = ClaudeFile(self.workspace, at=self.now)
        for prompt in prompts:
            file.turn(prompt, f"Did {prompt}")
        self.now = file.at + timedelta(seconds=10)
        return file

    def claude_file(self, id):
        """Return a Claude Code conversation, ready for more records."""
        file = ClaudeFile(self.workspace, id=id, at=self.later())
        file.path = self.path(id)
        file.last = [record for record in self.records(id) if "uuid" in record][-1]["uuid"]
        return file

    def say(self, id, prompt):
        """Add a prompt and a reply to a conversation."""
        if find(id).tool.name == "claude":
            self.claude_file(id).turn(prompt, f"Did {prompt}")
            return
        for role, kind, text in (("user", "input_text", prompt), ("assistant", "output_text", f"Did {prompt}")):
            message = {"type": "message", "role": role, "content": [{"type": kind, "text": text}]}
            self.add_to_codex(id, "response_item", message)

    def add_to_codex(self, id, kind, payload):
        with self.path(id).open("a") as file:
            file.write(json.dumps({"timestamp": self.later().isoformat(), "type": kind, "payload": payload}) + "\n")

    def hop(self, tool, prompt, **options):
        """Switch to a tool, take a turn there, and return the conversation's id."""
        copy = segue.carry(tool, **options)
        self.say(copy.id, prompt)
        return copy.id

    def later(self):
        self.now += timedelta(seconds=10)
        return self.now

    def path(self, id):
        return Path(find(id).ref.path)

    def records(self, id):
        return [json.loads(line) for line in self.path(id).read_bytes().splitlines()]


@pytest.fixture
def desk(workspace, home, monkeypatch):
    (home / ".codex").mkdir()
    (home / ".pi/agent").mkdir(parents=True)
    monkeypatch.chdir(workspace)
    return Desk(workspace)
