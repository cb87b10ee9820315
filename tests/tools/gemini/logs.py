"""Gemini CLI's records, made without Segue's own writer."""

import hashlib
import json
from pathlib import Path

ID = "0a1b2c3d-0000-4000-8000-000000000001"
NAME = "session-2026-03-01T10-00-0a1b2c3d"
AT = "2026-03-01T10:00:00.000Z"


def sha256(path):
    return hashlib.sha256(str(path).encode()).hexdigest()


def header(workspace="/home/dev/project", **fields):
    return {"sessionId": ID, "projectHash": sha256(workspace), "startTime": AT, "lastUpdated": AT} | fields


def user(id, *content, **fields):
    parts = [{"text": part} if isinstance(part, str) else part for part in content]
    return {"id": id, "timestamp": AT, "type": "user", "content": parts} | fields


def reply(id, content, **fields):
    return {"id": id, "timestamp": AT, "type": "gemini", "content": content} | fields


def response(id, output):
    return {"functionResponse": {"id": id, "name": "run_shell_command", "response": {"output": output}}}


def shell(id, output, *beside):
    return {"id": id, "name": "run_shell_command", "args": {"command": "ls"}, "result": [response(id, output), *beside]}


def save(text, folder="project", name=f"{NAME}.jsonl"):
    path = Path.home() / ".gemini/tmp" / folder / "chats" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", newline="")
    return path


def log(*records, folder="project"):
    return save("".join(json.dumps(record) + "\n" for record in (header(), *records)), folder)


def whole_json(workspace, *messages, **fields):
    """The older format, in the older kind of folder."""
    return save(
        json.dumps(header(workspace, **fields) | {"messages": messages}, indent=2), sha256(workspace), f"{NAME}.json"
    )
