"""A model server on loopback that answers from a script and refuses what the real APIs refuse."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import ModuleType
from typing import Self
from urllib.parse import urlsplit

from segue.scripted import Json
from segue.scripted.script import Failure, Reply, Step, UsageLimit
from segue.scripted.seen import Item
from segue.scripted.wire import anthropic, as_text, chat, gemini, responses

ENDPOINTS = {
    "/messages": anthropic,
    "/responses": responses,
    "/chat/completions": chat,
    ":generateContent": gemini,
    ":streamGenerateContent": gemini,
}


class ScriptedModel:
    """A main request takes the script's next step. A side request, for a title or routing, gets `side_reply`."""

    def __init__(self) -> None:
        self.requests: list[Json] = []  # every body, refused and side ones too
        self.refusals: list[str] = []
        self.steps: list[Step] = []  # what is left of the script
        self.default: Step = Reply("ok")
        self.side_reply: Step = Reply("ok")
        self._seen: list[Item] | None = None
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    def script(self, *steps: Step) -> None:
        """Add steps to the end of the script."""
        with self._lock:
            self.steps.extend(steps)

    def has_seen_a_turn(self) -> bool:
        """Say whether the model has accepted any main request."""
        return self._seen is not None

    def seen(self) -> list[Item]:
        """Return the last main request. Fails if any request was refused, since agents may hide that by retrying."""
        assert not self.refusals, f"the model refused a request: {self.refusals}"
        assert self._seen is not None, "the model has had no main request"
        return self._seen

    def answer(self, wire: ModuleType, body: Json) -> Step:
        """Record a request, and choose its answer. `wire` is the module for the request's API."""
        with self._lock:
            self.requests.append(body)
            if reasons := wire.refusals(body):
                self.refusals.extend(reasons)
                return Failure(400, "; ".join(reasons))
            if not wire.is_main(body):
                return self.side_reply
            self._seen = list(wire.seen(body))
            said = "\n".join(item.text for item in self._seen if item.kind == "user_text")
            for index, step in enumerate(self.steps):
                if step.when in said:
                    return self.steps.pop(index)
            return self.default


class _Server(ThreadingHTTPServer):
    model: ScriptedModel


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    protocol_version = "HTTP/1.1"

    def handle(self) -> None:
        with suppress(ConnectionError):  # tests kill agents in mid-request
            super().handle()

    def do_POST(self) -> None:
        path = urlsplit(self.path).path
        data = self._read()
        wire = next((wire for ending, wire in ENDPOINTS.items() if path.endswith(ending)), None)
        if wire is None:
            self.do_GET()
            return
        body = json.loads(data)
        step = self.server.model.answer(wire, body)
        match step:
            case UsageLimit():
                error, headers = wire.limit(step.resets_at)
                self._send(429, json.dumps(error), headers | step.headers)
            case Failure():
                self._send(step.status, json.dumps(wire.error(step)), step.headers)
            case Reply() if body.get("stream") or path.endswith(":streamGenerateContent"):
                stream = "".join(map(_server_sent, wire.events(step, body)))
                self._send(200, stream, step.headers, "text/event-stream")
            case Reply():
                self._send(200, json.dumps(wire.whole(step, body)), step.headers)

    def do_GET(self) -> None:
        self._send(404, '{"error": {"message": "The scripted model has no such endpoint."}}', {})

    def log_message(self, *args: object) -> None:
        """Keep requests out of the output."""

    def _read(self) -> bytes:
        """Return the request's body, which may come in chunks. Each chunk follows its size in hexadecimal."""
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size))
            self.rfile.readline()  # the line break that ends the chunk
        self.rfile.readline()
        return b"".join(chunks)

    def _send(self, status: int, text: str, headers: dict[str, str], content_type: str = "application/json") -> None:
        data = text.encode()
        self.send_response(status)
        for name, value in (headers | {"Content-Type": content_type, "Content-Length": str(len(data))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)


def _server_sent(event: Json | str) -> str:
    name = f"event: {event['type']}\n" if isinstance(event, dict) and "type" in event else ""
    return f"{name}data: {as_text(event)}\n\n"
