"""A GitHub Enterprise Server with one repository."""

import base64
from urllib.parse import unquote

from tests.rig.services.hub import OWN_STATUS, Hub
from tests.rig.services.server import Answer, route

R = "/api/v3/(?:repos/acme/shop|repositories/7)"
NOT_FOUND = Answer(404, {"message": "Not Found", "status": "404"})
ISSUES_OFF = Answer(410, {"message": "Issues are disabled for this repo", "status": "410"})


def invalid(resource, **error):
    return Answer(422, {"message": "Validation Failed", "errors": [{"resource": resource, **error}], "status": "422"})


def stamp(moment):
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")


def user(login):
    return login and {"login": login, "id": sum(login.encode()), "type": "Bot" if login.endswith("[bot]") else "User"}


class GitHub(Hub):
    kind, host, repo, api_path = "github", "github.example.test", "acme/shop", "/api/v3"
    token_variable, pull_ref = "GH_ENTERPRISE_TOKEN", "refs/pull/{}/head"
    ci_states = {"passed": "success", "failed": "failure", "pending": "in_progress"}  # noqa: RUF012

    refused = ()  # the lists that the token may not read: "check-runs" if it is fine-grained, and perhaps "runs"

    def refusal(self, request):
        if request.path.rpartition("/")[2] in self.refused:
            return Answer(403, {"message": "Resource not accessible by personal access token", "status": "403"})
        if request.headers.get("authorization") not in (f"Bearer {self.token}", f"token {self.token}"):
            return Answer(401, {"message": "Bad credentials", "status": "401"})
        if "user-agent" not in request.headers:
            return Answer(403, b"Request forbidden by administrative rules.")
        if isinstance(request.body, dict) and len(request.body.get("body") or "") > 65536:
            return invalid("IssueComment", code="custom", message="Body is too long (maximum is 65536 characters)")
        return None

    def paged(self, request, items, key=None, **more):
        path = request.path.replace("/repos/acme/shop", "/repositories/7")
        page, link, _ = self.page_of(request, items, path)
        body = {key: page, "total_count": len(items), **more} if key else page
        return Answer(200, body, {"Link": link} if link else {})

    def listed(self, request, items):
        state, by_update = request.param("state", "open"), request.param("sort") == "updated"
        found = [each for each in items if state == "all" or each.is_open == (state == "open")]
        found.sort(key=lambda each: each.updated_at if by_update else each.number)
        return found if request.param("direction") == "asc" else found[::-1]

    def as_issue(self, item):
        fields = {"number": item.number, "title": item.title, "body": item.body or None, "user": user(item.author)}
        fields |= {"state": "open" if item.is_open else "closed", "updated_at": stamp(item.updated_at)}
        fields["labels"] = [{"name": name} for name in item.labels]
        fields["url"] = f"{self.url}/api/v3/repos/{self.repo}/issues/{item.number}"
        fields["html_url"] = f"https://{self.host}/{self.repo}/{'pull' if item.branch else 'issues'}/{item.number}"
        return fields | ({"pull_request": {"html_url": fields["html_url"]}} if item.branch else {})

    def as_pull(self, pull):
        fields = {key: value for key, value in self.as_issue(pull).items() if key != "pull_request"}
        own, fork = {"id": 7, "full_name": self.repo}, {"id": 8, "full_name": "acme/shop-fork"}
        return fields | {
            "url": fields["url"].replace("/issues/", "/pulls/"),
            "issue_url": fields["url"],
            "head": {"ref": pull.branch, "sha": pull.head, "repo": fork if pull.fork else own},
            "base": {"ref": pull.base, "sha": self.commit_at(f"refs/heads/{pull.base}"), "repo": own},
            "draft": pull.draft,
            "merged_at": fields["updated_at"] if pull.state == "merged" else None,
        }

    def as_comment(self, comment):
        times = {"created_at": stamp(comment.created_at), "updated_at": stamp(comment.updated_at)}
        return {"id": comment.id, "body": comment.body, "user": user(comment.author), **times}

    @route("GET", R)
    def get_repository(self, request):
        url = f"{self.url}/api/v3/repos/{self.repo}"
        repository = {"id": 7, "full_name": self.repo, "default_branch": self.default_branch(), "url": url}
        return repository | {"has_issues": self.has_issues}

    @route("GET", f"{R}/git/ref/heads/(.+)")
    def get_ref(self, request, name):
        tip = self.branches().get(unquote(name))
        return {"ref": f"refs/heads/{unquote(name)}", "object": {"type": "commit", "sha": tip}} if tip else NOT_FOUND

    @route("GET", f"{R}/contents/(.+)")
    def get_content(self, request, path):
        if not (commit := self.commit_at(ref := request.param("ref", "refs/heads/main"))):
            return Answer(404, {"message": f"No commit found for the ref {ref}"})
        place = f"{commit}:{unquote(path)}"
        if (content := self.git("cat-file", "blob", place)) is None:
            names = self.git("ls-tree", "--name-only", place)
            return [{"name": name, "type": "file"} for name in names.decode().splitlines()] if names else NOT_FOUND
        if len(content) > 1 << 20:
            return {"type": "file", "encoding": "none", "content": ""}
        return {"type": "file", "encoding": "base64", "content": base64.encodebytes(content).decode()}

    @route("GET", f"{R}/collaborators/([^/]+)/permission")
    def get_permission(self, request, login):
        if (login := unquote(login)).endswith("[bot]"):
            return Answer(404, {"message": f"{login} is not a user"})
        may_push = login.lower() in {each.lower() for each in self.writers}
        return {"permission": "write" if may_push else "read", "user": user(login)}

    @route("GET", f"{R}/pulls")
    def list_pulls(self, request):
        found = self.listed(request, self._pulls.values())
        wanted = [each for each in found if request.param("head") in (None, f"acme:{each.branch}")]
        return self.paged(request, [self.as_pull(each) for each in wanted])

    @route("POST", f"{R}/pulls")
    def create_pull(self, request):
        sent, tips = request.body, self.branches()
        if field := next((key for key in ("head", "base") if sent[key] not in tips), None):
            return invalid("PullRequest", field=field, code="invalid")
        branch, base = sent["head"], sent["base"]
        if any(
            (each.branch, each.base, each.fork, each.state) == (branch, base, False, "open")
            for each in self._pulls.values()
        ):
            return invalid("PullRequest", code="custom", message=f"A pull request already exists for acme:{branch}.")
        if not self.git("rev-list", f"{tips[base]}..{tips[branch]}"):
            return invalid("PullRequest", code="custom", message=f"No commits between {base} and {branch}")
        self.notice(sent["title"], sent.get("body"))
        number = self.add_pull(
            branch, sent["title"], (), sent.get("draft", False), body=sent.get("body", ""), base=base
        )
        return Answer(201, self.as_pull(self._pulls[number]))

    @route("GET", rf"{R}/pulls/(\d+)")
    @route("PATCH", rf"{R}/pulls/(\d+)")
    def one_pull(self, request, number):
        if not (pull := self._pulls.get(int(number))):
            return NOT_FOUND
        self.change(pull, request.body)
        return self.as_pull(pull) | {"commits": len(self.commits_of(pull)), "merged": pull.state == "merged"}

    @route("GET", rf"{R}/pulls/(\d+)/commits")
    def list_commits(self, request, number):
        if not (pull := self._pulls.get(int(number))):
            return NOT_FOUND
        commits = self.commits_of(pull)[:250]
        return self.paged(request, [{"sha": id, "commit": {"message": text.rstrip("\n")}} for id, text in commits])

    @route("GET", rf"{R}/pulls/(\d+)/reviews")
    def list_reviews(self, request, number):
        reviews = [
            {"user": user(each["author"]), "state": each["state"], "body": each["body"], "commit_id": each["head"]}
            for each in self.reviews[int(number)]
        ]
        return self.paged(request, reviews)

    @route("GET", rf"{R}/pulls/(\d+)/comments")
    def list_line_comments(self, request, number):
        comments = [
            {"user": user(each["author"]), "body": each["body"], "original_commit_id": each["head"]}
            | {"path": "app.py", "line": None if each["settled"] else 1, "subject_type": "line"}
            for each in self.line_comments[int(number)]
        ]
        return self.paged(request, comments)

    @route("GET", rf"{R}/issues/(\d+)/comments")
    @route("POST", rf"{R}/issues/(\d+)/comments")
    def item_comments(self, request, number):
        if (number := int(number)) not in self.issues | self._pulls:
            return NOT_FOUND
        if request.method == "GET":
            return self.paged(request, [self.as_comment(each) for each in self.comments[number]])
        self.notice(request.body["body"])
        self.add_comment(number, request.body["body"], self.login)
        return Answer(201, self.as_comment(self.comments[number][-1]))

    @route("GET", f"{R}/issues")
    def list_issues(self, request):
        wanted = set(filter(None, request.param("labels", "").lower().split(",")))
        found = self.listed(request, (self.issues | self._pulls).values())
        return self.paged(
            request, [self.as_issue(each) for each in found if wanted <= set(map(str.lower, each.labels))]
        )

    @route("POST", f"{R}/issues")
    def create_issue(self, request):
        if not self.has_issues:
            return ISSUES_OFF
        sent, spelt = request.body, {name.lower(): name for name in self.labels}
        if not sent.get("title", "").strip():
            return invalid("Issue", field="title", code="missing_field")
        self.notice(sent["title"], sent.get("body"))
        labels = [spelt.get(name.lower(), name) for name in sent.get("labels", []) if self.login in self.writers]
        return Answer(201, self.as_issue(self.issues[self.add_issue(sent["title"], labels, sent.get("body", ""))]))

    @route("GET", rf"{R}/issues/(\d+)")
    @route("PATCH", rf"{R}/issues/(\d+)")
    def one_issue(self, request, number):
        if not self.has_issues and int(number) in self.issues:
            return ISSUES_OFF
        if not (item := (self.issues | self._pulls).get(int(number))):
            return NOT_FOUND
        self.change(item, request.body)
        return self.as_issue(item)

    def change(self, item, fields):
        if fields:
            self.notice(fields.get("title"), fields.get("body"))
            vars(item).update({key: fields[key] for key in ("title", "body", "state") if key in fields})
            item.updated_at = self.tick()

    @route("DELETE", rf"{R}/issues/(\d+)/labels/([^/]+)")
    def remove_label(self, request, number, name):
        item = self.issues.get(int(number))
        if not item or unquote(name) not in item.labels:
            return Answer(404, {"message": "Label does not exist"})
        item.labels.remove(unquote(name))
        return self.as_issue(item)["labels"]

    @route("GET", f"{R}/labels")
    def list_labels(self, request):
        return self.paged(request, [{"name": name, "color": colour} for name, colour in self.labels.items()])

    @route("POST", f"{R}/labels")
    def create_label(self, request):
        name, colour = request.body["name"], request.body["color"]
        if name.lower() in map(str.lower, self.labels):
            return invalid("Label", field="name", code="already_exists")
        if len(colour) != 6:
            return invalid("Label", field="color", code="invalid")
        self.labels[name] = colour
        return Answer(201, request.body)

    @route("POST", f"{R}/statuses/([^/]+)")
    def create_status(self, request, commit):
        sent = {"context": "default", "description": None} | request.body
        if not self.commit_at(commit):
            return Answer(422, {"message": f"No commit found for SHA: {commit}"})
        if sent["state"] not in ("error", "failure", "pending", "success"):
            return invalid("Status", field="state", code="custom", message="state is not included in the list")
        if len(sent["description"] or "") > 140:
            return invalid("Status", code="custom", message="description is too long (maximum is 140 characters)")
        check = self.add_check(commit, sent["context"], sent["state"], sent["description"], is_status=True)
        if sent["context"] == OWN_STATUS:
            self.statuses[commit].append((sent["state"], sent["description"]))
        return Answer(201, {"id": check.id, **sent})

    @route("GET", f"{R}/commits/([^/]+)/status")
    def combined_status(self, request, ref):
        """A check is a check run, unless it has `is_status`."""
        if not (commit := self.commit_at(unquote(ref))):
            return Answer(404, {"message": "Ref not found"})
        last = {each.name.lower(): each for each in self.checks[commit] if each.details.get("is_status")}.values()
        states = {each.state for each in last}
        state = "failure" if states & {"error", "failure"} else "success" if states == {"success"} else "pending"
        found = [
            {"id": each.id, "context": each.name, "state": each.state, "description": each.description} for each in last
        ]
        return self.paged(request, found, "statuses", state=state, sha=commit)

    @route("GET", f"{R}/actions/runs")
    def workflow_runs(self, request):
        """Each check run is a workflow of its own."""
        page = self.check_runs(request, request.param("head_sha"))
        return Answer(200, {"workflow_runs": page.body.get("check_runs", [])}, page.headers)

    @route("GET", f"{R}/commits/([^/]+)/check-runs")
    def check_runs(self, request, ref):
        if not (commit := self.commit_at(unquote(ref))):
            return Answer(422, {"message": f"No commit found for SHA: {ref}"})
        runs = []
        for each in self.checks[commit]:
            is_done = each.state not in ("queued", "in_progress", "waiting", "requested", "pending")
            status = {"status": "completed" if is_done else each.state, "conclusion": each.state if is_done else None}
            status["output"] = {"summary": each.description, "annotations_count": 0}
            runs += [{"id": each.id, "name": each.name, **status}] * (not each.details.get("is_status"))
        return self.paged(request, runs[::-1], "check_runs")
