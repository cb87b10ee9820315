"""Jira Cloud's REST API on loopback, with its quirks: a bad token sees an empty site, and search pages run short."""

import re
from base64 import b64encode
from dataclasses import dataclass, field

import pytest

from tests.rig.services.server import Answer, LoopbackService, route

EMAIL, TOKEN, CLOUD_ID = "me@example.com", "planted-jira-token", "11111111-2222-3333-4444-555555555555"
LOGIN = b64encode(f"{EMAIL}:{TOKEN}".encode()).decode()
ME, OTHER = "account-me", "account-other"
API = f"(?:/ex/jira/{CLOUD_ID})?/rest/api/3"
ISSUE = API + "/issue/([^/]+)"
STATUSES = {
    "To Do": "new",
    "In Progress": "indeterminate",
    "In Review": "indeterminate",
    "QA": "indeterminate",
    "Done": "done",
}
# By id: the name, the statuses that it leaves (None for a global one), and the one that it leads to.
LINEAR = {
    "21": ("Start work", ["To Do"], "In Progress"),
    "31": ("Ask for review", ["In Progress"], "In Review"),
    "41": ("Finish", ["In Review", "QA"], "Done"),
}
GLOBAL = {id: (name, None, target) for id, (name, _, target) in LINEAR.items()}


@dataclass
class Issue:
    key: str
    title: str
    status: str
    assignee: str | None
    labels: tuple[str, ...]
    comments: list[dict] = field(default_factory=list)
    links: list[dict] = field(default_factory=list)


def problem(status, text):
    return Answer(status, {"errorMessages": [text], "errors": {}})


def of_issue(handler):
    def found(self, request, key):
        issue = self.issues.get(self.moved.get(key.upper(), key.upper())) if self.is_logged_in(request) else None
        return handler(self, request, issue) if issue else problem(404, "Issue does not exist or is hidden.")

    return found


class Jira(LoopbackService):
    """With `is_scoped` the token works only through the gateway's path. With `leaks`, search ignores the project."""

    def __init__(self):
        super().__init__()
        self.issues, self.moved, self.workflow, self.projects = {}, {}, LINEAR, {"ABC"}
        self.page_size, self.is_scoped, self.leaks = 100, False, False
        self.required_fields = {}  # by transition id: a field that its screen requires

    def add_issue(self, title="Mend the total", *, status="To Do", assignee=None, labels=(), project="ABC"):
        key = f"{project}-{len(self.issues) + 1}"
        self.issues[key] = Issue(key, title, status, assignee, labels)
        return key

    def add_comment(self, key, body, author=ME):
        self.issues[key].comments.append({"id": "1", "author": {"accountId": author}, "body": body})

    def move(self, key, new_key):
        self.issues[new_key], self.moved[key] = self.issues.pop(key), new_key
        self.issues[new_key].key = new_key

    def status(self, key):
        return self.issues[key].status

    def assignee(self, key):
        return self.issues[key].assignee

    def links(self, key):
        return [link["object"]["url"] for link in self.issues[key].links]

    def comments(self, key):
        """As text, with an empty line between paragraphs."""
        return [
            "\n\n".join(
                "".join(node.get("text", "\n") for node in each["content"]) for each in comment["body"]["content"]
            )
            for comment in self.issues[key].comments
        ]

    def configure(self, folder, transitions=("In Progress", "In Review"), **values):
        """Make [tracker] the last table of segue.toml, in place of any that this wrote. `values` are in TOML."""
        values = {"kind": '"jira"', "site": f'"{self.url}"', "project": '"ABC"', "writes": "true"} | values
        lines = [f"{key} = {value}" for key, value in values.items() if value]
        milestones = zip(("in_progress", "ready_for_review"), transitions, strict=True)
        lines += [f"transitions.{milestone} = {name!r}" for milestone, name in milestones if name]
        rest = re.sub(r"\n\[tracker\]\n(\w.*\n)*", "", (path := folder / "segue.toml").read_text())
        path.write_text("\n".join([rest, "[tracker]", *lines, ""]))

    def is_logged_in(self, request):
        is_right_way = self.is_scoped == request.path.startswith("/ex/")
        return is_right_way and request.headers.get("authorization") == f"Basic {LOGIN}"

    @route("GET", "/_edge/tenant_info")
    def tenant(self, request):
        return {"cloudId": CLOUD_ID}

    @route("GET", API + "/myself")
    def myself(self, request):
        return {"accountId": ME} if self.is_logged_in(request) else Answer(401, b"Client must be authenticated.")

    @route("GET", API + "/mypermissions")
    def permissions(self, request):
        if request.param("projectKey") not in self.projects:
            return problem(404, "Could not find the project.")
        return {"permissions": {request.param("permissions"): {"havePermission": self.is_logged_in(request)}}}

    @route("GET", API + "/search")
    def old_search(self, request):
        return problem(410, "The requested API has been removed.")

    @route("GET", API + "/search/jql")
    def search(self, request):
        """Of JQL, it knows a project, `statusCategory != Done` and one label."""
        if not self.is_logged_in(request):
            return Answer(200, {"issues": [], "isLast": True}, {"X-Seraph-LoginReason": "AUTHENTICATED_FAILED"})
        if not (project := re.match(r'project = "(\w+)"', jql := request.param("jql"))):
            return problem(400, "Unbounded JQL queries are not allowed here.")
        found = [each for each in self.issues.values() if self.leaks or each.key.startswith(f"{project[1]}-")]
        if "statusCategory != Done" in jql:
            found = [each for each in found if STATUSES[each.status] != "done"]
        if label := re.search(r"labels = (\w+)", jql):
            found = [each for each in found if label[1] in each.labels]
        start = int(request.param("nextPageToken", "at=0").removeprefix("at="))
        end = start + min(int(request.param("maxResults", 50)), self.page_size)
        issues = [self._shown(each, request.param("fields", "")) for each in found[start:end]]
        return {"issues": issues, "isLast": end >= len(found)} | ({"nextPageToken": f"at={end}"} if found[end:] else {})

    @route("GET", ISSUE)
    @of_issue
    def get_issue(self, request, issue):
        return self._shown(issue, request.param("fields"))

    @route("PUT", ISSUE + "/assignee")
    @of_issue
    def assign(self, request, issue):
        issue.assignee = request.body["accountId"]
        return Answer(204)

    @route("GET", ISSUE + "/transitions")
    @of_issue
    def get_transitions(self, request, issue):
        return {"transitions": self._offered(issue)}

    @route("POST", ISSUE + "/transitions")
    @of_issue
    def transition(self, request, issue):
        if not (ways := [each for each in self._offered(issue) if each["id"] == request.body["transition"]["id"]]):
            return problem(400, "The transition is not valid for this issue.")
        required = self.required_fields.get(ways[0]["id"])
        if required and required not in request.body.get("fields", {}):
            return Answer(400, {"errorMessages": [], "errors": {required: f"{required.title()} is required."}})
        issue.status = ways[0]["to"]["name"]
        return Answer(204)

    @route("GET", ISSUE + "/comment")
    @of_issue
    def get_comments(self, request, issue):
        start, size = int(request.param("startAt", 0)), min(int(request.param("maxResults", 100)), self.page_size)
        page = issue.comments[start : start + size]
        return {"comments": page, "startAt": start, "maxResults": size, "total": len(issue.comments)}

    @route("POST", ISSUE + "/comment")
    @of_issue
    def comment(self, request, issue):
        if not isinstance(body := request.body["body"], dict):
            return problem(400, "Comment body is not valid!")
        texts = [node["text"] for each in body["content"] for node in each["content"] if node["type"] == "text"]
        if not all(texts) or len("".join(texts)) > 32_767:
            return problem(400, "INVALID_INPUT")
        self.add_comment(issue.key, body)
        properties = {each["key"]: each["value"] for each in request.body.get("properties", [])}
        issue.comments[-1]["jsdPublic"] = not properties.get("sd.public.comment", {}).get("internal")
        return Answer(201, issue.comments[-1])

    @route("GET", ISSUE + "/remotelink")
    @of_issue
    def get_links(self, request, issue):
        return Answer(200, issue.links)

    @route("POST", ISSUE + "/remotelink")
    @of_issue
    def link(self, request, issue):
        global_id = request.body.get("globalId")
        if not {"url", "title"} <= request.body["object"].keys() or len(global_id or "") > 255:
            return problem(400, "The link is not valid.")
        others = [each for each in issue.links if not global_id or each.get("globalId") != global_id]
        status, issue.links = 201 if others == issue.links else 200, [*others, {"id": 1} | request.body]
        return Answer(status, {"id": 1})

    def _offered(self, issue):
        return [
            {"id": id, "name": name, "to": _status(target), "hasScreen": False, "isAvailable": True}
            for id, (name, sources, target) in self.workflow.items()
            if sources is None or issue.status in sources
        ]

    def _shown(self, issue, wanted):
        fields = {
            "summary": issue.title,
            "status": _status(issue.status),
            "assignee": issue.assignee and {"accountId": issue.assignee},
            "updated": "2026-01-17T12:34:00.000+0100",
            "project": {"key": issue.key.split("-")[0]},
        }
        named = {name: value for name, value in fields.items() if name in wanted.split(",")}
        return {"id": issue.key.split("-")[1]} | ({"key": issue.key, "fields": named} if wanted else {})


def _status(name):
    return {"id": str(10_000 + list(STATUSES).index(name)), "name": name, "statusCategory": {"key": STATUSES[name]}}


@pytest.fixture
def jira(project, monkeypatch):
    """The project's tracker, with the key ABC and writes on. Its table is added to segue.toml, and not committed."""
    with Jira() as server:
        server.configure(project)
        for name, value in {"JIRA_SITE": server.url, "JIRA_API_EMAIL": EMAIL, "JIRA_API_TOKEN": TOKEN}.items():
            monkeypatch.setenv(name, value)
        yield server
