"""What many tests share: hand-made conversations, recorded ones, and the command as a process."""

import base64
import json
import shutil
import sqlite3
import subprocess
import sys
import uuid
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from segue.conversation.model import Context, Image, ToolCall, ToolResult
from tests.rig.pictures import png

FIXTURES = Path(__file__).with_name("fixtures")
PICTURE = base64.b64encode(png()).decode()
OTHER_PICTURE = base64.b64encode(png(9, 9)).decode()


class ClaudeFile:
    """Writes a Claude Code conversation record by record, without Segue's own writer. Methods can be chained."""

    def __init__(self, workspace, id=None, at=None, root=None):
        self.id, self.workspace = id or str(uuid.uuid4()), workspace
        self.path = (root or Path.home() / ".claude") / "projects" / Path(workspace).name / f"{self.id}.jsonl"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.at = at or datetime.now(UTC) - timedelta(hours=1)
        self.last = None

    def line(self, record):
        with self.path.open("ab") as file:
            file.write(record if isinstance(record, bytes) else json.dumps(record).encode() + b"\n")
        return self

    def record(self, type, **fields):
        self.at += timedelta(seconds=1)
        links = {"parentUuid": self.last, "uuid": str(uuid.uuid4()), "sessionId": self.id, "type": type}
        record = links | {"cwd": str(self.workspace), "timestamp": self.at.isoformat()} | fields
        self.last = record["uuid"]
        return self.line(record)

    def user(self, content, **fields):
        return self.record("user", message={"role": "user", "content": content}, **fields)

    def assistant(self, *blocks, reply=None, **fields):
        content = [{"type": "text", "text": block} if isinstance(block, str) else block for block in blocks]
        message = {"id": reply or f"msg_{uuid.uuid4().hex}", "role": "assistant", "model": "m", "content": content}
        return self.record("assistant", message=message, **fields)

    def turn(self, prompt, reply="Done."):
        return self.user(prompt).assistant(reply)

    def shell(self, command, output, **result):
        id = f"toolu_{uuid.uuid4().hex[:20]}"
        return self.assistant(call(id, "Bash", command=command)).user([answer(id, output, **result)])


def call(id, name, **input):
    return {"type": "tool_use", "id": id, "name": name, "input": input}


def answer(id, content, **fields):
    return {"type": "tool_result", "tool_use_id": id, "content": content, **fields}


def picture(data=PICTURE):
    return {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data}}


def rich_conversation(workspace, pictures=(PICTURE, OTHER_PICTURE)):
    """One of everything, with the traps: a prompt that begins with a slash, U+2028, a call that never finished."""
    return (
        ClaudeFile(workspace)
        .user([{"type": "text", "text": "Fix the heron total, café 项目"}, picture(pictures[0])])
        .assistant(
            {"type": "thinking", "thinking": "Private musing.", "signature": "x"},
            "Looking at both.",
            call("toolu_1", "Bash", command="pytest -q otter"),
            call("toolu_2", "Read", file_path=f"{workspace}/plot.png"),
        )
        .user([answer("toolu_1", "FAILED test_otter", is_error=True), answer("toolu_2", [picture(pictures[1])])])
        .assistant(call("toolu_3", "Edit", file_path=f"{workspace}/total.py", old_string="lynx", new_string="puma"))
        .user([answer("toolu_3", "total.py was updated")])
        .assistant(call("call:4|odd", "lookup.ticket", key="VOLE-7"))
        .user([answer("call:4|odd", "The ticket is open")])
        .assistant("The heron total is fixed.")
        .user("/etc/hosts looks wrong\u2028too")
        .assistant("Checking hosts.", call("toolu_5", "Bash", command="cat /etc/hosts"))
    )


def recorded(tool, scenario, home):
    """Put a recorded store into `home`. A database is kept as SQL, in `NAME.db.sql`."""
    folder = FIXTURES / tool / scenario
    shutil.copytree(folder, home, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.db.sql"))
    for dump in folder.rglob("*.db.sql"):
        with closing(sqlite3.connect(home / dump.relative_to(folder).with_suffix(""))) as database:
            database.executescript(f"BEGIN; {dump.read_bytes().decode()} COMMIT;")


def outline(messages):
    """(role, type, content) for each part but injected context."""
    return [
        (message.role, part.__struct_config__.tag, _content(part))
        for message in messages
        for part in message.parts
        if not isinstance(part, Context)
    ]


def texts(messages):
    return [content for _, kind, content in outline(messages) if kind == "text"]


def _content(part):
    if isinstance(part, ToolCall):
        return part.input
    return part.output if isinstance(part, ToolResult) else part.data if isinstance(part, Image) else part.text


def prompts(conversation):
    """What the person typed in a conversation."""
    return [content for role, kind, content in outline(conversation.messages) if (role, kind) == ("user", "text")]


def snapshot(folder):
    """Every file's bytes. SQLite's side files are left out, since even a reader touches them."""
    files = (path for path in Path(folder).rglob("*") if path.is_file() and not path.name.endswith(("-shm", "-wal")))
    return {path: path.read_bytes() for path in files}


def run(*words, **options):
    command = [sys.executable, "-m", "segue", *map(str, words)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", **{"input": ""} | options)


def run_json(*words, status=0, **options):
    """The `data` of a command that succeeds, or the `error` of one that does not."""
    done = run(*words, "--json", **options)
    assert (done.returncode, done.stdout.count("\n")) == (status, 1), done.stdout + done.stderr
    (value,) = json.loads(done.stdout).values()
    return value


def git(folder, *words, **options):
    if sys.platform == "win32":
        pytest.skip("the tests have no git on Windows")
    author = ["-c", "user.name=Someone", "-c", "user.email=someone@example.com"]
    return subprocess.check_output(["git", "-C", folder, *author, *map(str, words)], text=True, **options).strip()
