"""GitLab: gitlab.com, and instances of one's own."""

import re
import time
from collections.abc import Iterator, Sequence
from itertools import islice

from segue.core import http
from segue.core.http import Reply, ServiceError, retry_after
from segue.forge import gitlab_shapes as shapes
from segue.forge.labels import STATUS_PREFIX
from segue.forge.protocol import STATUS, Ci, Comment, Issue, PullRequest, StatusState
from segue.forge.rest import RestForge, brief, latest, oldest_first, seconds_until, segment
from segue.forge.text import BREAK
from segue.forge.tokens import Token

DEVELOPER, MAX_DESCRIPTION, BLIND_PAUSE = 30, 255, 20.0
DRAFT = re.compile(r"\s*(\[draft\]|\(draft\)|draft:)", re.IGNORECASE)
OUTCOMES = {"success": "passed", "failed": "failed", "canceled": "failed", "skipped": None}


class GitLab(RestForge):
    label = "GitLab"  # type: ignore[misc]  # the protocol has it on the class, and Service on the instance
    repo_pattern = r"[\w.+-]+(/[\w.+-]+)+"
    colour_prefix = "#"
    rights = "the api scope and at least the Developer role"

    def __init__(self, api: str, repo: str, token: Token) -> None:
        super().__init__(api, repo, token, f"/projects/{segment(repo)}", {})

    def limit_of(self, reply: Reply) -> float | None:
        """Limits are by the minute, and some send no header. Three blind pauses outlast one."""
        if reply.status != 429:
            return None
        if (seconds := retry_after(reply)) is not None:
            return seconds
        return seconds_until(reply.headers.get("ratelimit-reset")) or BLIND_PAUSE

    def file(self, path: str, branch: str) -> bytes | None:
        tip = self._get(f"/repository/branches/{segment(branch)}", shapes.Branch, f"Branch {branch}").commit.id
        return self._file(f"/repository/files/{segment(path)}", path, tip)

    def can_write(self, login: str) -> bool:
        users = self.call("GET", "/users", query={"username": login}).json(list[shapes.User])
        user = next((each for each in users if each.username.lower() == login.lower()), None)
        if not (user and (reply := self._find(f"/members/all/{user.id}"))):
            return False
        member = reply.json(shapes.Member)
        return member.access_level >= DEVELOPER and member.state == member.membership_state == "active"

    def pull(self, number: int) -> PullRequest:
        return self._merge_request(number).neutral()

    def pulls(self, limit: int) -> list[PullRequest]:
        found = self._list("/merge_requests", shapes.MergeRequest, state="opened", order_by="updated_at", sort="desc")
        return [each.neutral() for each in islice(found, limit)]

    def pull_from(self, branch: str) -> PullRequest | None:
        listed = self._list("/merge_requests", shapes.MergeRequest, state="opened", source_branch=branch)
        found = (each.neutral() for each in listed)
        return next((each for each in found if each.branch == branch and not each.is_from_fork), None)

    def pull_ref(self, number: int) -> str:
        return f"refs/merge-requests/{number}/head"

    def commit_messages(self, number: int) -> list[str]:
        """GitLab works the list out some time after a push, so it must have the head, unless that is merged."""
        request = self._merge_request(number)
        commits = {each.id: each.message for each in self._list(f"/merge_requests/{number}/commits", shapes.Commit)}
        is_empty = request.sha and request.diff_refs and request.diff_refs.base_sha == request.sha
        if request.sha not in commits and not is_empty:
            raise self._unready(number)
        return list(reversed(commits.values()))

    def open_pull(self, branch: str, base: str, title: str, body: str) -> PullRequest:
        title = BREAK + title if DRAFT.match(title) else title
        request = {"source_branch": branch, "target_branch": base, "title": title, "description": body}
        return self.call("POST", f"{self.root}/merge_requests", request).json(shapes.MergeRequest).neutral()

    def describe_pull(self, number: int, body: str) -> None:
        self.call("PUT", f"{self.root}/merge_requests/{number}", {"description": body})

    def comments(self, number: int) -> list[Comment]:
        notes = self._list(f"/merge_requests/{number}/notes", shapes.Note, order_by="created_at", sort="asc")
        return oldest_first(each.neutral() for each in notes if not each.system)

    def comment(self, number: int, body: str) -> Comment:
        reply = self.call("POST", f"{self.root}/merge_requests/{number}/notes", {"body": body})
        if reply.status == 202:
            message = "GitLab took the comment for quick actions, and ran them."
            raise ServiceError("service_refused", message, "Look at the merge request.", reply.status)
        return reply.json(shapes.Note).neutral()

    def issue(self, number: int) -> Issue:
        return self._get(f"/issues/{number}", shapes.IssueShape, f"Issue {number}").neutral()

    def issues(self, limit: int | None, label: str | None = None, closed_too: bool = False) -> list[Issue]:
        # By age when all are wanted, since an update between two pages would hide one.
        by, sort = ("created_at", "asc") if limit is None else ("updated_at", "desc")
        state = None if closed_too else "opened"
        found = self._list("/issues", shapes.IssueShape, state=state, labels=label, order_by=by, sort=sort)
        return latest((each.neutral() for each in found), limit)

    def file_issue(self, title: str, body: str, labels: Sequence[str]) -> Issue:
        self._make_labels(labels)
        issue = {"title": title, "description": body, "labels": ",".join(labels)}
        return self._labelled(self.call("POST", f"{self.root}/issues", issue).json(shapes.IssueShape).neutral(), labels)

    def close_issue(self, issue: Issue) -> None:
        stale = ",".join(name for name in issue.labels if name.lower().startswith(STATUS_PREFIX))
        self.call("PUT", f"{self.root}/issues/{issue.number}", {"state_event": "close", "remove_labels": stale})

    def ci(self, commit: str) -> Ci:
        return self._commit_checks(self._checks(commit))

    def set_status(self, pull: PullRequest, state: StatusState, description: str) -> bool:
        """It joins the pull request's newest pipeline. One of its own would take that one's place, and hide its CI."""
        if not pull.head:
            raise self._unready(pull.number)
        refs = [self.pull_ref(pull.number), *[pull.branch] * (not pull.is_from_fork)]
        pipelines = self._list("/pipelines", shapes.Pipeline, sha=pull.head, order_by="id", sort="desc")
        pipeline = next((each for each in pipelines if each.ref in refs), None)
        place = {"ref": pipeline.ref, "pipeline_id": pipeline.id} if pipeline else {"ref": refs[-1]}
        wanted, description = "failed" if state == "failure" else state, brief(description, MAX_DESCRIPTION)
        now = self._jobs(pull.head, name=STATUS, **place).get(STATUS) if pipeline else None
        if now and (now.status, now.description or "") == (wanted, description):
            return False
        fields = {"name": STATUS, "state": wanted, "description": description, **place}
        try:
            self._post_status(pull.head, fields)
        except ServiceError as error:
            if error.status != 400 or "transition" not in error.message:
                raise
            # A pending job cannot be reworded, but one that has ended is replaced.
            self._post_status(pull.head, fields | {"state": "canceled"})
            self._post_status(pull.head, fields)
        return True

    def _post_status(self, commit: str, fields: dict[str, object]) -> None:
        """409 means that another update holds the lock, and that this one was not made."""
        for tries in range(1, http.TRIES + 1):
            busy = [409] * (tries < http.TRIES)
            if self.call("POST", f"{self.root}/statuses/{segment(commit)}", fields, expect=busy).status != 409:
                return
            time.sleep(http.FIRST_PAUSE * tries)

    def _merge_request(self, number: int) -> shapes.MergeRequest:
        return self._get(f"/merge_requests/{number}", shapes.MergeRequest, f"Merge request {number}")

    def _jobs(self, commit: str, **query: object) -> dict[str, shapes.Job]:
        """The newest of each name, since a commit may have several pipelines."""
        jobs = self._list(f"/repository/commits/{segment(commit)}/statuses", shapes.Job, **query)
        return {job.name: job for job in sorted(jobs, key=lambda job: job.id)}

    def _checks(self, commit: str) -> Iterator[tuple[str, str | None]]:
        """From jobs, since a pipeline's own state takes in Segue's status."""
        for name, job in self._jobs(commit).items():
            is_optional = job.allow_failure and job.status in ("failed", "canceled", "manual")
            if name != STATUS and not is_optional:
                yield name, OUTCOMES.get(job.status, "pending")
