"""Ask Codex's own program to change its database of threads, or what it is set up with."""

import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

from segue.core.coerce import as_dict, as_text, dicts
from segue.core.errors import cause
from segue.core.jsonl import loads
from segue.tools.tool import Tool

PATIENCE = 8  # seconds; under the ten that a rival waits for the copy's lock


def register(tool: Tool, thread: str, title: str) -> str | None:
    """Name the thread, which also puts it in the picker. Returns what went wrong, if anything."""
    if not (path := tool.program_path()):
        return "the codex program is not on the PATH"
    requests: list[dict[str, object]] = [
        {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "segue", "version": "1"}}},
        {"method": "initialized"},
        {"id": 2, "method": "thread/name/set", "params": {"threadId": thread, "name": title}},
    ]
    try:
        reply = _ask([path, "app-server"], _environment(tool), requests)
    except OSError as error:
        return f"codex app-server failed ({cause(error)})"
    if not reply:
        return "codex app-server did not answer"
    return f"codex app-server said {as_dict(reply['error']).get('message')}" if "error" in reply else None


def delete(tool: Tool, thread: str) -> None:
    """Have Codex forget the thread."""
    if path := tool.program_path():
        with suppress(OSError, subprocess.TimeoutExpired):
            command = [path, "delete", "--force", thread]
            subprocess.run(command, env=_environment(tool), input=b"", capture_output=True, timeout=PATIENCE)


def servers(tool: Tool, folder: Path, options: list[str]) -> list[str]:
    """The MCP servers that it would have in `folder`, from every layer of its settings."""
    command = [tool.program_path() or tool.name, *options, "mcp", "list", "--json"]
    try:  # it asks remote servers how to sign in, which can take a while
        done = subprocess.run(command, cwd=folder, env=_environment(tool), input=b"", capture_output=True, timeout=60)
    except subprocess.TimeoutExpired:
        raise OSError("codex mcp list did not answer") from None
    if not isinstance(listed := loads(done.stdout), list):
        raise OSError(f"codex mcp list failed: {done.stderr.decode(errors='replace').strip()[-500:]}")
    return [as_text(server.get("name")) for server in dicts(listed)]


def _environment(tool: Tool) -> dict[str, str]:
    return {**os.environ, "CODEX_HOME": str(tool.store.root)}


def _ask(command: list[str], environment: dict[str, str], requests: list[dict[str, object]]) -> dict[str, object]:
    """The reply to the last request."""
    pipe, null = subprocess.PIPE, subprocess.DEVNULL
    with subprocess.Popen(command, env=environment, stdin=pipe, stdout=pipe, stderr=null, process_group=0) as server:
        assert server.stdin and server.stdout

        def stop() -> None:
            with suppress(OSError):  # the whole group, since the program is a launcher with a child
                server.kill() if sys.platform == "win32" else os.killpg(server.pid, signal.SIGKILL)

        watchdog = threading.Timer(PATIENCE, stop)
        watchdog.start()
        try:
            server.stdin.write("".join(json.dumps(request) + "\n" for request in requests).encode())
            server.stdin.flush()
            replies = (as_dict(loads(line)) for line in server.stdout)
            return next((reply for reply in replies if reply.get("id") == requests[-1]["id"]), {})
        finally:
            with suppress(OSError):
                server.stdin.close()  # on which it exits by itself
            server.wait()
            watchdog.cancel()
