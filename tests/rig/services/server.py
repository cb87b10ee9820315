"""A real HTTP server on loopback, which an outside service's stand-in gives its routes."""

import json
import re
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qs, urlsplit


class Request(NamedTuple):
    method: str
    path: str  # still percent-encoded
    query: dict[str, list[str]]
    headers: dict[str, str]  # with lower-case names
    body: object

    def param(self, name, default=None):
        return self.query.get(name, [default])[0]


@dataclass
class Answer:
    """A body of bytes is sent as it is, and anything else as JSON."""

    status: int = 200
    body: object = None
    headers: dict[str, str] = field(default_factory=dict)


DROP = Answer(0)  # close the connection, with no reply


@dataclass
class Fault:
    method: str
    pattern: str
    answer: Answer | Callable[[Request], Answer | None]
    after: bool
    times: int


def route(method, pattern):
    """Marks a method as the handler of these paths. It gets the request, then the pattern's groups."""

    def mark(handler):
        handler.routes = [*getattr(handler, "routes", []), (method, pattern)]
        return handler

    return mark


class LoopbackService:
    port = 0  # any free port

    def __init__(self):
        self.requests, self._faults, self._lock = [], [], threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), _Handler)
        self._server.service = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def fail(self, method, pattern, answer, *, after=False, times=1):
        """Give `answer` to the next such requests, with `after` once they have taken effect.

        A function may stall or kill the client. If it returns None, the usual answer is given.
        """
        self._faults.append(Fault(method, pattern, answer, after, times))

    def seen(self, method, pattern=""):
        return [each for each in self.requests if each.method == method and re.search(pattern, each.path)]

    def writes(self):
        return [each for each in self.requests if each.method != "GET"]

    def refusal(self, request):
        """The answer to a request that no route may see, such as one without the token."""

    def answer(self, request):
        with self._lock:
            self.requests.append(request)
            faults = (each for each in self._faults if each.times and each.method == request.method)
            if fault := next((each for each in faults if re.search(each.pattern, request.path)), None):
                fault.times -= 1
        usual = self._routed(request) if not fault or fault.after else None
        given = fault and (fault.answer(request) if callable(fault.answer) else fault.answer)
        return given or usual or self._routed(request)

    def _routed(self, request):
        with self._lock:
            if refusal := self.refusal(request):
                return refusal
            for handler in (getattr(type(self), name) for name in dir(type(self))):
                for method, pattern in getattr(handler, "routes", []):
                    if method == request.method and (found := re.fullmatch(pattern, request.path)):
                        answer = handler(self, request, *found.groups())
                        return answer if isinstance(answer, Answer) else Answer(200, answer)
        return Answer(404, {"message": "Not Found"})


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def respond(self):
        url, sent = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.command, url.path, parse_qs(url.query), headers, json.loads(sent) if sent else None)
        answer = self.server.service.answer(request)
        body = b"" if answer.body is None else answer.body
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        with suppress(OSError):  # the client may be gone
            if answer is DROP:
                self.close_connection = True
                self.connection.shutdown(socket.SHUT_RDWR)
                return
            self.send_response(answer.status)
            for name, value in ({"Content-Type": "application/json"} | answer.headers).items():
                self.send_header(name, value)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = respond

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *_):
        pass
