"""A GitLab under a sub-path, with one project in a subgroup."""

import base64
import json
import re
import zlib
from urllib.parse import unquote

from tests.rig.services.hub import OWN_STATUS, Hub, prose
from tests.rig.services.server import Answer, route

P = "/lab/api/v4/projects/(?:acme%2Fweb%2Fshop|7)"
DRAFT = r"(?i)\[draft\]|\(draft\)|draft:"
ACTION = r"(?m)^/([a-z_]+)(?: .*)?$"


def missing(what):
    return Answer(404, {"message": f"404 {what} Not Found"})


def stamp(moment):
    return moment.strftime("%Y-%m-%dT%H:%M:%S.%f")[:-3] + "Z"


def user(login):
    return login and {"id": zlib.crc32(login.lower().encode()), "username": login, "state": "active"}


def names(given):
    """From a list, or a text with commas."""
    listed = given if isinstance(given, list) else (given or "").split(",")
    return [name.strip() for name in listed if name.strip()]


class GitLab(Hub):
    """Issues and merge requests share one series of numbers, which on the real one they do not."""

    kind, host, repo, api_path = "gitlab", "gitlab.example.test/lab", "acme/web/shop", "/lab/api/v4"
    token_variable, pull_ref = "GITLAB_TOKEN", "refs/merge-requests/{}/head"
    ci_states = {"passed": "success", "failed": "failed", "pending": "running"}  # noqa: RUF012

    def __init__(self, bare):
        super().__init__(bare)
        self.pipelines, self.reporters = [], set()

    def add_pull(self, branch, title="A change", labels=(), draft=False, **more):
        return super().add_pull(branch, f"Draft: {title}" if draft else title, labels, draft, **more)

    def add_pipeline(self, commit, ref, project_id=7):
        """The project 8 is the fork."""
        self.pipelines.append({"id": next(self._ids), "sha": commit, "ref": ref, "project_id": project_id})
        return self.pipelines[-1]

    def head_pipeline(self, pull):
        """Return the pipeline that decides on merging: the newest merge request pipeline, or else the branch's.

        A pipeline that a status started on a merge request's ref is neither.
        """
        newest_first = self.pipelines[::-1]
        prefix = f"refs/merge-requests/{pull.number}/"
        own = [each for each in newest_first if each["ref"].startswith(prefix) and "source" not in each]
        source = (pull.branch, 8 if pull.fork else 7)
        of_branch = [each for each in newest_first if (each["ref"], each["project_id"]) == source]
        candidates = own + of_branch
        current = [each for each in candidates if pull.head in self.heads_of(each)]
        return next(iter(current + candidates), None)

    def heads_of(self, pipeline):
        """A merged results pipeline runs on a merge of the head."""
        return self.parents(pipeline["sha"]) if pipeline["ref"].endswith("/merge") else [pipeline["sha"]]

    def parents(self, commit):
        return self.git("log", "-1", "--format=%P", commit).decode().split()

    def react(self, number, id):
        """An emoji, a reply or a resolve moves a note's `updated_at`, and is no edit."""
        (note,) = (each for each in self.comments[number] if each.id == id)
        note.updated_at = self.tick()

    def add_check(self, commit, name, state, description=None, pipeline=None, **details):
        """It joins the commit's newest pipeline, or starts one."""
        pipeline = pipeline or next(iter(self.pipelines_of(commit)), None)
        if not pipeline:
            branch = next((name for name, tip in self.branches().items() if tip == commit), "main")
            pipeline = self.add_pipeline(commit, branch)
        details |= {"pipeline_id": pipeline["id"], "ref": pipeline["ref"]}
        return super().add_check(commit, name, state, description, **details)

    def pipelines_of(self, commit):
        return [each for each in reversed(self.pipelines) if each["sha"] == commit]

    def refusal(self, request):
        if not self.has_issues and re.fullmatch(f"{P}/issues", request.path):
            return Answer(403, {"message": "403 Forbidden"})
        given = (request.headers.get("authorization", "").removeprefix("Bearer "), request.headers.get("private-token"))
        return None if self.token in given else Answer(401, {"message": "401 Unauthorized"})

    def paged(self, request, items):
        page, link, following = self.page_of(request, items, request.path)
        return Answer(200, page, {"Link": link, "X-Next-Page": str(following)} if link else {"X-Next-Page": ""})

    def listed(self, request, items):
        wanted, by_update = set(names(request.param("labels"))), request.param("order_by") == "updated_at"
        found = sorted(items, key=lambda each: each.updated_at if by_update else each.number)
        shown = [self.as_item(each) for each in found if wanted <= set(each.labels)]
        for key in ("state", "source_branch"):
            shown = [each for each in shown if request.param(key) in (None, "all", each.get(key))]
        return self.paged(request, shown if request.param("sort") == "asc" else shown[::-1])

    def acted_on(self, text):
        """What is kept of a text, once its quick actions have run."""
        self.notice(text := text or "")
        for action in re.finditer(ACTION, prose(text.replace("\r", ""))):
            self.quick_actions.append(action[1])
            text = text.replace(action[0], "", 1)
        return text.rstrip()

    def as_item(self, item):
        kind = "merge_requests" if item.branch else "issues"
        fields = {"id": 9000 + item.number, "iid": item.number, "project_id": 7, "title": item.title}
        fields |= {"description": item.body or None, "state": "opened" if item.is_open else item.state}
        fields |= {"labels": item.labels, "author": user(item.author), "updated_at": stamp(item.updated_at)}
        fields["web_url"] = f"https://{self.host}/{self.repo}/-/{kind}/{item.number}"
        if item.branch:
            fields |= {"source_branch": item.branch, "target_branch": item.base, "sha": item.head, "draft": item.draft}
            fields |= {"source_project_id": 8 if item.fork else 7, "target_project_id": 7}
        return fields

    def as_note(self, note):
        times = {"created_at": stamp(note.created_at), "updated_at": stamp(note.updated_at)}
        return {"id": note.id, "body": note.body, "author": user(note.author), "system": False, **times}

    @route("GET", P)
    def get_project(self, request):
        project = {"id": 7, "path_with_namespace": self.repo, "default_branch": self.default_branch()}
        return project | {"issues_enabled": self.has_issues}

    @route("GET", f"{P}/repository/commits/([0-9a-f]+)")
    def get_commit(self, request, commit):
        return {"id": commit, "parent_ids": self.parents(commit)} if self.commit_at(commit) else missing("Commit")

    @route("GET", "/lab/api/graphql")
    def note_editors(self, request):
        """The only query that it knows: who last edited each note of a merge request."""
        variables = json.loads(request.param("variables"))
        if variables["project"] != self.repo or "lastEditedBy" not in request.param("query"):
            return {"data": {"project": None}}
        notes = self.comments[int(variables["number"])]
        start = int(variables["after"] or 0)
        end = start + self.page_size
        editor = {"id": "gid://gitlab/User/1"}
        nodes = [
            {"id": f"gid://gitlab/DiscussionNote/{note.id}", "lastEditedBy": editor if note.is_edited else None}
            for note in notes[start:end]
        ]
        page = {"nodes": nodes, "pageInfo": {"hasNextPage": end < len(notes), "endCursor": str(end)}}
        return {"data": {"project": {"mergeRequest": {"notes": page}}}}

    @route("GET", f"{P}/repository/branches/([^/]+)")
    def get_branch(self, request, name):
        if not (tip := self.branches().get(unquote(name))):
            return missing("Branch")
        return {
            "name": unquote(name),
            "commit": {"id": tip, "message": self.git("log", "-1", "--format=%B", tip).decode()},
        }

    @route("GET", f"{P}/repository/files/([^/]+)")
    def get_file(self, request, path):
        if not (commit := self.commit_at(request.param("ref"))):
            return missing("Commit")
        if (content := self.git("cat-file", "blob", f"{commit}:{unquote(path)}")) is None:
            return missing("File")
        return {"file_path": unquote(path), "encoding": "base64", "content": base64.b64encode(content).decode()}

    @route("GET", "/lab/api/v4/users")
    def find_user(self, request):
        authors = {each.author for notes in self.comments.values() for each in notes if each.author}
        known = sorted(self.writers | self.reporters | authors)
        return [user(each) for each in known if request.param("username", each).lower() == each.lower()]

    @route("GET", rf"{P}/members/all/(\d+)")
    def get_member(self, request, id):
        levels = dict.fromkeys(self.reporters, 20) | dict.fromkeys(self.writers, 30)
        members = (user(login) | {"access_level": level} for login, level in levels.items())
        return next((each for each in members if each["id"] == int(id)), Answer(404, {"message": "404 Not found"}))

    @route("GET", f"{P}/merge_requests")
    def list_merge_requests(self, request):
        return self.listed(request, self._pulls.values())

    @route("POST", f"{P}/merge_requests")
    def create_merge_request(self, request):
        sent = request.body
        branch, base, title = sent["source_branch"], sent["target_branch"], sent["title"].strip()
        if key := next((key for key in ("source_branch", "target_branch") if sent[key] not in self.branches()), None):
            return Answer(400, {"message": {key: ["does not exist"]}})
        for each in self._pulls.values():
            if (each.branch, each.base, each.fork, each.state) == (branch, base, False, "open"):
                text = f"Another open merge request already exists for this source branch: !{each.number}"
                return Answer(409, {"message": [text]})
        self.notice(title)
        pull = self._pulls[self.add_pull(branch, title, body=self.acted_on(sent.get("description")), base=base)]
        pull.draft = bool(re.match(DRAFT, title))
        return Answer(201, self.as_item(pull) | {"diff_refs": None})

    @route("GET", rf"{P}/(merge_requests|issues)/(\d+)")
    @route("PUT", rf"{P}/(merge_requests|issues)/(\d+)")
    def one_item(self, request, kind, number):
        if not (item := (self.issues if kind == "issues" else self._pulls).get(int(number))):
            return Answer(404, {"message": "404 Not found"})
        if sent := request.body:
            item.body = self.acted_on(sent["description"]) if "description" in sent else item.body
            item.state = {"close": "closed", "reopen": "open"}.get(sent.get("state_event"), item.state)
            item.labels = [name for name in item.labels if name not in names(sent.get("remove_labels"))]
            item.updated_at = self.tick()
        if kind == "issues":
            return self.as_item(item)
        fork_point = self.git("merge-base", f"refs/heads/{item.base}", item.head) or b""
        diff_refs = {"base_sha": fork_point.decode().strip(), "head_sha": item.head}
        return self.as_item(item) | {"diff_refs": diff_refs, "head_pipeline": self.head_pipeline(item)}

    @route("GET", rf"{P}/merge_requests/(\d+)/commits")
    def list_commits(self, request, number):
        if not (pull := self._pulls.get(int(number))):
            return missing("Merge request")
        return self.paged(request, [{"id": id, "message": text} for id, text in reversed(self.commits_of(pull))])

    @route("GET", rf"{P}/merge_requests/(\d+)/notes")
    def list_notes(self, request, number):
        if not (pull := self._pulls.get(int(number))):
            return missing("Merge request")
        times = dict.fromkeys(("created_at", "updated_at"), "2020-01-01T00:00:00.000Z")
        own = {"id": pull.number, "body": "added 1 commit", "author": user(self.login), "system": True, **times}
        notes = sorted([own, *map(self.as_note, self.comments[pull.number])], key=lambda each: each["created_at"])
        for id, each in enumerate(self.line_comments[pull.number], start=5000):
            position = {"head_sha": each["head"], "new_path": "app.py", "new_line": 1}
            note = {"id": id, "body": each["body"], "author": user(each["author"]), "system": False, **times}
            notes.append(note | {"type": "DiffNote", "position": position, "resolved": each["settled"]})
        return self.paged(request, notes if request.param("sort") == "asc" else notes[::-1])

    @route("GET", rf"{P}/merge_requests/(\d+)/approvals")
    def get_approvals(self, request, number):
        """They outlive a push, as they do unless a paid setting resets them."""
        approvals = [each for each in self.reviews[int(number)] if each["state"] == "APPROVED"]
        return {"approved_by": [{"user": user(each["author"]), "approved_at": stamp(each["at"])} for each in approvals]}

    @route("GET", rf"{P}/merge_requests/(\d+)/versions")
    def list_versions(self, request, number):
        pushes = reversed(self.pushes[int(number)])
        return self.paged(request, [{"head_commit_sha": head, "created_at": stamp(at)} for head, at in pushes])

    @route("GET", rf"{P}/jobs/(\d+)/trace")
    def get_trace(self, request, id):
        (job,) = (each for checks in self.checks.values() for each in checks if each.id == int(id))
        return Answer(200, (job.description or "").encode())

    @route("POST", rf"{P}/merge_requests/(\d+)/notes")
    def create_note(self, request, number):
        if (number := int(number)) not in self._pulls:
            return missing("Merge request")
        if not request.body["body"].strip() or len(request.body["body"]) > 1_000_000:
            return Answer(400, {"message": {"note": ["is blank or too long"]}})
        if not (body := self.acted_on(request.body["body"])):
            return Answer(202, {"commands_changes": {}, "summary": []})
        self.add_comment(number, body, self.login)
        return Answer(201, self.as_note(self.comments[number][-1]))

    @route("GET", f"{P}/issues")
    def list_issues(self, request):
        return self.listed(request, self.issues.values())

    @route("POST", f"{P}/issues")
    def create_issue(self, request):
        sent = request.body
        if not sent["title"].strip():
            return Answer(400, {"message": {"title": ["can't be blank"]}})
        self.notice(sent["title"])
        labels = names(sent.get("labels")) if self.login in self.writers | self.reporters else []
        number = self.add_issue(sent["title"], labels, self.acted_on(sent.get("description")))
        return Answer(201, self.as_item(self.issues[number]))

    @route("GET", f"{P}/labels")
    def list_labels(self, request):
        return self.paged(request, [{"name": name, "color": f"#{colour}"} for name, colour in self.labels.items()])

    @route("POST", f"{P}/labels")
    def create_label(self, request):
        name, colour = request.body["name"], request.body["color"]
        if name in self.labels:
            return Answer(409, {"message": "Label already exists"})
        if not re.fullmatch("#[0-9a-f]{6}", colour):
            return Answer(400, {"message": {"color": ["must be a valid color code"]}})
        self.labels[name] = colour[1:]
        return Answer(201, request.body)

    @route("GET", f"{P}/pipelines")
    def list_pipelines(self, request):
        found = []
        for pipeline in self.pipelines_of(commit := request.param("sha")):
            states = {each["status"] for each in self.jobs(commit) if each["pipeline_id"] == pipeline["id"]}
            status = "running" if states & {"pending", "running"} else "failed" if "failed" in states else "success"
            found.append(pipeline | {"status": status})
        return self.paged(request, found)

    def jobs(self, commit):
        """The last of each name in each pipeline."""
        last = {(each.name, each.details["pipeline_id"]): each for each in self.checks[commit]}.values()
        return [
            {"id": each.id, "name": each.name, "status": each.state, "description": each.description}
            | {"allow_failure": False, **each.details}
            for each in last
        ]

    @route("GET", f"{P}/repository/commits/([^/]+)/statuses")
    def list_statuses(self, request, ref):
        if not (commit := self.commit_at(unquote(ref))):
            return missing("Commit")
        jobs = self.jobs(commit)
        for key in ("name", "ref", "pipeline_id"):
            jobs = [each for each in jobs if request.param(key) in (None, str(each[key]))]
        return self.paged(request, jobs)

    @route("POST", f"{P}/statuses/([^/]+)")
    def create_status(self, request, commit):
        sent = {"name": "default", "description": None} | request.body
        name, state, description = sent["name"], sent["state"], sent["description"]
        if not self.commit_at(commit):
            return missing("Commit")
        if state not in ("pending", "running", "success", "failed", "canceled", "skipped"):
            return Answer(400, {"error": "state does not have a valid value"})
        if len(description or "") > 255:
            return Answer(400, {"message": {"description": ["is too long (maximum is 255 characters)"]}})
        pipelines = [each for each in self.pipelines_of(commit) if sent.get("ref") in (None, each["ref"])]
        pipeline = next((each for each in pipelines if sent.get("pipeline_id") in (None, each["id"])), None)
        if not pipeline:
            pipeline = self.add_pipeline(commit, sent.get("ref", "main"))
            pipeline["source"] = "external"
        now = {each["name"]: each["status"] for each in self.jobs(commit) if each["pipeline_id"] == pipeline["id"]}
        if (now.get(name), state) in (("pending", "pending"), ("running", "pending"), ("running", "running")):
            return Answer(400, {"message": f"Cannot transition status via :enqueue from :{now[name]}"})
        check = self.add_check(commit, name, state, description, pipeline)
        if name == OWN_STATUS and state != "canceled":
            self.statuses[commit].append(("failure" if state == "failed" else state, description))
        return Answer(201, {"id": check.id, "name": name, "status": state, "description": description})
