"""Run the `codex` program to name a thread, delete a thread, or list MCP servers."""

import json
import os
import subprocess
import threading
from contextlib import suppress
from pathlib import Path

from segue.core.coerce import as_dict, as_text, dicts
from segue.core.errors import cause
from segue.core.jsonl import loads
from segue.core.system import startable
from segue.tools.tool import Tool

TIMEOUT = 8  # seconds; less than the ten that another Segue process waits for the copy's lock
LIST_TIMEOUT = 60  # seconds; listing asks remote servers how to sign in, which can be slow
MAX_ERROR_LENGTH = 500


def register(tool: Tool, thread: str, title: str) -> str | None:
    """Name the thread through `codex app-server`, which also adds it to the picker.

    Returns what went wrong, or None.
    """
    program = tool.program_path()
    if not program:
        return "the codex program is not on the PATH"
    requests: list[dict[str, object]] = [
        {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "segue", "version": "1"}}},
        {"method": "initialized"},
        {"id": 2, "method": "thread/name/set", "params": {"threadId": thread, "name": title}},
    ]
    try:
        reply = _ask_server(startable([program, "app-server"]), _environment(tool), requests)
    except OSError as error:
        return f"codex app-server failed ({cause(error)})"
    if not reply:
        return "codex app-server did not answer"
    if "error" in reply:
        message = as_dict(reply["error"]).get("message")
        return f"codex app-server said {message}"
    return None


def delete(tool: Tool, thread: str) -> None:
    """Ask Codex to delete the thread. Failures are ignored, because the caller removes the file and row too."""
    program = tool.program_path()
    if not program:
        return
    with suppress(OSError, subprocess.TimeoutExpired):
        subprocess.run(
            startable([program, "delete", "--force", thread]),
            env=_environment(tool),
            input=b"",
            capture_output=True,
            timeout=TIMEOUT,
        )


def mcp_servers(tool: Tool, folder: Path, options: list[str]) -> list[str]:
    """Return the names of the MCP servers that Codex would have in `folder`, from every layer of its settings.

    Raises OSError if Codex does not list them.
    """
    program = tool.program_path() or tool.name
    try:
        finished = subprocess.run(
            [program, *options, "mcp", "list", "--json"],
            cwd=folder,
            env=_environment(tool),
            input=b"",
            capture_output=True,
            timeout=LIST_TIMEOUT,
        )
    except subprocess.TimeoutExpired:
        raise OSError("codex mcp list did not answer") from None
    servers = loads(finished.stdout)
    if not isinstance(servers, list):
        errors = finished.stderr.decode(errors="replace").strip()
        raise OSError(f"codex mcp list failed: {errors[-MAX_ERROR_LENGTH:]}")
    return [as_text(server.get("name")) for server in dicts(servers)]


def _environment(tool: Tool) -> dict[str, str]:
    return {**os.environ, "CODEX_HOME": str(tool.store.root)}


def _ask_server(
    command: list[str],
    environment: dict[str, str],
    requests: list[dict[str, object]],
) -> dict[str, object]:
    """Send JSON-RPC requests to a new server, and return its reply to the last. Returns {} if none comes in time."""
    last_id = requests[-1]["id"]
    lines = "".join(json.dumps(request) + "\n" for request in requests)
    with subprocess.Popen(
        command,
        env=environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        process_group=0,
    ) as server:
        assert server.stdin and server.stdout
        watchdog = threading.Timer(TIMEOUT, _kill, [server])
        watchdog.start()
        try:
            server.stdin.write(lines.encode())
            server.stdin.flush()
            for line in server.stdout:
                reply = as_dict(loads(line))
                if reply.get("id") == last_id:
                    return reply
            return {}
        finally:
            with suppress(OSError):
                server.stdin.close()  # which makes the server exit
            server.wait()
            watchdog.cancel()


def _kill(server: "subprocess.Popen[bytes]") -> None:
    """Kill the server's whole process group, because `codex` is a launcher with a child."""
    from segue.core.process_tree import kill_group

    kill_group(server.pid)
