"""Devin's v3 API on loopback, as its OpenAPI document describes it. What that leaves open is a switch."""

import re
import uuid
from dataclasses import dataclass, field

import pytest

from segue.core import http
from segue.core.paths import config_dir
from tests.rig.services.server import Answer, LoopbackService, route

KEY, ORGANIZATION, REPOSITORY = "cog_planted0key0wombat", "org-planted0quokka", "acme/planted-widgets"
SESSIONS = rf"/v3/organizations/{ORGANIZATION}/sessions"


@dataclass
class Session:
    """`texts` has the prompt, then each message."""

    order: dict
    texts: list[str]
    tags: list[str]
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    status: str = "running"
    detail: str | None = "working"
    output: object = None
    is_archived: bool = False
    is_listed: bool = True

    def finish(self, branch="devin/work", head="a" * 40, summary="Done."):
        """Answer the latest text, as an agent that read it would."""
        request = re.search(r"Request id: (\w+)\Z", self.texts[-1])[1]
        self.output = {"request": request, "summary": summary, "branch": branch, "head": head}
        return self.set("running", "finished")

    def set(self, status, detail=None):
        self.status, self.detail = status, detail
        return self


class Devin(LoopbackService):
    """`on_text(session)` is called on each create and message, to script what the agent does."""

    def __init__(self):
        super().__init__()
        self.sessions, self.on_text = [], lambda session: None
        self.id_prefix, self.filters_tags, self.lists_archived, self.page_size = "", True, True, 200

    def add(self, *tags):
        """Someone else's."""
        self.sessions.append(session := Session({}, [], list(tags)))
        return session

    def creates(self):
        return self.seen("POST", "/sessions$")

    def refusal(self, request):
        if request.headers.get("authorization") != f"Bearer {KEY}":
            return problem(401, f"Unknown key: {request.headers.get('authorization')}")
        return None if request.path.startswith(SESSIONS) else problem(403, f"No access to {request.path}")

    @route("POST", SESSIONS)
    def create(self, request):
        if not isinstance(request.body.get("prompt"), str):
            return problem(422, "prompt is required")
        self.sessions.append(session := Session(request.body, [request.body["prompt"]], request.body.get("tags") or []))
        self.on_text(session)
        return self._brief(session)

    @route("GET", SESSIONS)
    def listing(self, request):
        first, start = int(request.param("first", 100)), int(request.param("after", "at-0").removeprefix("at-"))
        if not 1 <= first <= 200 or "qs" in request.query:
            return problem(422, "Bad query")
        tags = set(request.query.get("tags", [])) if self.filters_tags else set()
        archived = {"true": [True], "false": [False], None: [False, self.lists_archived]}[request.param("is_archived")]
        found = [each for each in self.sessions if each.is_listed and each.is_archived in archived]
        found = [each for each in found if tags <= set(each.tags)]
        end = start + min(first, self.page_size)
        items, has_more = [self._full(each) for each in found[start:end]], end < len(found)
        return {"items": items, "end_cursor": f"at-{end}" if has_more else None, "has_next_page": has_more}

    @route("GET", SESSIONS + r"/devin-(\w+)")
    def get(self, request, id):
        return self._full(session) if (session := self._find(id)) else problem(404, "No such session")

    @route("POST", SESSIONS + r"/devin-(\w+)/messages")
    @route("DELETE", SESSIONS + r"/devin-(\w+)")
    def change(self, request, id):
        if not (session := self._find(id)):
            return problem(404, "No such session")
        if session.status == "exit":
            return problem(409, "It has ended")
        if request.method == "DELETE":
            session.set("exit")
        else:  # the earlier output stays on show
            session.set("running", "working").texts.append(request.body["message"])
            self.on_text(session)
        return self._brief(session)

    def _find(self, id):
        return next((each for each in self.sessions if each.id == id), None)

    def _brief(self, session):
        return {
            "session_id": self.id_prefix + session.id,
            "url": f"{self.url}/sessions/{session.id}",
            "status": session.status,
            "tags": session.tags,
            "org_id": ORGANIZATION,
            "created_at": 1_790_000_000,
            "updated_at": 1_790_000_000,
            "acus_consumed": 0.5,
            "pull_requests": [],
            "title": "".join(session.texts[:1])[:60],
            "is_archived": session.is_archived,
        }

    def _full(self, session):
        return self._brief(session) | {"status_detail": session.detail, "structured_output": session.output}


def problem(status, detail="", **headers):
    body = {"status": status, "title": "Refused", "detail": detail}
    return Answer(status, body, {"Content-Type": "application/problem+json"} | headers)


@pytest.fixture
def devin(home, monkeypatch):
    """A running Devin, with the user's address for it, a key, and REPOSITORY allowed."""
    with Devin() as service:
        config_dir().mkdir(parents=True, exist_ok=True)
        with (config_dir() / "config.toml").open("a") as settings:
            settings.write(f'\n[devin]\napi = "{service.url}"\n')
        monkeypatch.setenv("DEVIN_API_KEY", KEY)
        monkeypatch.setenv("DEVIN_ORG_ID", ORGANIZATION)
        monkeypatch.setenv("SEGUE_DEVIN_REPOSITORIES", REPOSITORY)
        monkeypatch.setattr(http, "FIRST_PAUSE", 0.001)
        yield service
