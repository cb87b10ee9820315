"""GitLab: gitlab.com, and self-managed servers."""

import re
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

from segue.core import http
from segue.core.errors import SegueError
from segue.core.http import Reply, ServiceError, retry_after
from segue.forge import gitlab_shapes as shapes
from segue.forge.gitlab_edits import unedited_notes
from segue.forge.labels import STATUS_PREFIX
from segue.forge.protocol import (
    STATUS,
    Ci,
    Comment,
    IneffectiveStatusError,
    Issue,
    LineComment,
    PullRequest,
    Review,
    StatusState,
)
from segue.forge.rest import RestForge, brief, latest, oldest_first, seconds_until, segment
from segue.forge.text import BREAK
from segue.forge.tokens import Token

DEVELOPER = 30  # The lowest access level that may push.
MAX_DESCRIPTION = 255
MAX_LOG_BYTES = 100_000
BLIND_PAUSE = 20.0  # Limits are by the minute, and some send no header. Three such pauses outlast a limit.
DRAFT = re.compile(r"\s*(\[draft\]|\(draft\)|draft:)", re.IGNORECASE)
BOT_ACCOUNT = re.compile(r"(project|group)_\d+_bot|service_account_")  # The names of tokens' own accounts.
OUTCOMES = {"success": "passed", "failed": "failed", "canceled": "failed", "skipped": None}


class GitLab(RestForge):
    """One project on GitLab. `Forge` describes the methods."""

    label = "GitLab"  # type: ignore[misc]  # the protocol has it on the class, and Service on the instance
    repo_pattern = r"[\w.+-]+(/[\w.+-]+)+"
    colour_prefix = "#"
    rights = "the api scope and at least the Developer role"

    def __init__(self, api: str, repo: str, token: Token) -> None:
        super().__init__(api, repo, token, f"/projects/{segment(repo)}", {})

    def limit_of(self, reply: Reply) -> float | None:
        """Return the seconds to wait if the reply is a rate limit, or else None."""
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
        matching = [user for user in users if user.username.lower() == login.lower()]
        if not matching:
            return False
        reply = self._find(f"/members/all/{matching[0].id}")
        if not reply:
            return False
        member = reply.json(shapes.Member)
        return member.access_level >= DEVELOPER and member.state == member.membership_state == "active"

    def pull(self, number: int) -> PullRequest:
        return self._merge_request(number).neutral()

    def pulls(self, limit: int) -> list[PullRequest]:
        found = self._list("/merge_requests", shapes.MergeRequest, state="opened", order_by="updated_at", sort="desc")
        return [request.neutral() for request in islice(found, limit)]

    def pull_from(self, branch: str) -> PullRequest | None:
        listed = self._list("/merge_requests", shapes.MergeRequest, state="opened", source_branch=branch)
        pulls = (request.neutral() for request in listed)
        return next((pull for pull in pulls if pull.branch == branch and not pull.is_from_fork), None)

    def pull_ref(self, number: int) -> str:
        return f"refs/merge-requests/{number}/head"

    def commit_messages(self, number: int) -> list[str]:
        request = self._merge_request(number)
        listed = self._list(f"/merge_requests/{number}/commits", shapes.Commit)
        commits = {commit.id: commit.message for commit in listed}
        # GitLab updates the list some time after a push. A current list has the head, unless the base has it.
        is_empty = request.sha and request.diff_refs and request.diff_refs.base_sha == request.sha
        if request.sha not in commits and not is_empty:
            raise self._unready(number)
        return list(reversed(commits.values()))

    def open_pull(self, branch: str, base: str, title: str, body: str, *, is_draft: bool = False) -> PullRequest:
        if is_draft:
            title = f"Draft: {title}"
        elif DRAFT.match(title):  # Such a title would make the merge request a draft.
            title = BREAK + title
        request = {"source_branch": branch, "target_branch": base, "title": title, "description": body}
        return self.call("POST", f"{self.root}/merge_requests", request).json(shapes.MergeRequest).neutral()

    def describe_pull(self, number: int, body: str) -> None:
        self.call("PUT", f"{self.root}/merge_requests/{number}", {"description": body})

    def comments(self, number: int) -> list[Comment]:
        listed = self._list(f"/merge_requests/{number}/notes", shapes.Note, order_by="created_at", sort="asc")
        notes = [note for note in listed if not note.system]
        edited = {str(note.id) for note in notes if note.is_touched}
        if edited:
            edited -= unedited_notes(self, number)
        return oldest_first(note.neutral(is_edited=str(note.id) in edited) for note in notes)

    def comment(self, number: int, body: str) -> Comment:
        reply = self.call("POST", f"{self.root}/merge_requests/{number}/notes", {"body": body})
        if reply.status == 202:
            message = "GitLab took the comment for quick actions, and ran them."
            raise ServiceError("service_refused", message, "Look at the merge request.", reply.status)
        return reply.json(shapes.Note).neutral()

    def reviews(self, pull: PullRequest) -> list[Review]:
        """Return the approvals. An approval may outlive a push, so it is the head's only if it came after that push."""
        path = f"/merge_requests/{pull.number}"
        approvals = self._get(f"{path}/approvals", shapes.Approvals, f"Merge request {pull.number}").approved_by
        versions = list(self._list(f"{path}/versions", shapes.Version)) if approvals else []
        newest = max(versions, key=lambda version: version.created_at, default=None)

        reviews = []
        for approval in approvals:
            commit = None
            if newest and approval.approved_at and approval.approved_at > newest.created_at:
                commit = newest.head_commit_sha
            login = approval.user.username
            is_by_bot = bool(BOT_ACCOUNT.match(login))
            reviews.append(Review(author=login, is_by_bot=is_by_bot, commit=commit, state="approved", body=""))
        return reviews

    def line_comments(self, number: int) -> list[LineComment]:
        notes = self._list(f"/merge_requests/{number}/notes", shapes.DiffNote, order_by="created_at", sort="asc")
        return [note.neutral() for note in notes if note.position and not note.system]

    def ci_reports(self, commit: str, names: Sequence[str]) -> dict[str, str]:
        """Read each job's log. A status that another service has set has none."""
        jobs = self._jobs(commit) if names else {}
        reports = {}
        for name in filter(jobs.__contains__, names):
            with suppress(SegueError):  # The log may be missing, hidden or too large.
                log = self.call("GET", f"{self.root}/jobs/{jobs[name].id}/trace").body
                reports[name] = log[-MAX_LOG_BYTES:].decode(errors="replace")
        return reports

    def issue(self, number: int) -> Issue:
        return self._get(f"/issues/{number}", shapes.IssueShape, f"Issue {number}").neutral()

    def issues(self, limit: int | None, label: str | None = None, closed_too: bool = False) -> list[Issue]:
        # To list all, order by age: an update between two pages would otherwise hide an issue.
        by, sort = ("created_at", "asc") if limit is None else ("updated_at", "desc")
        state = None if closed_too else "opened"
        found = self._list("/issues", shapes.IssueShape, state=state, labels=label, order_by=by, sort=sort)
        return latest((issue.neutral() for issue in found), limit)

    def file_issue(self, title: str, body: str, labels: Sequence[str]) -> Issue:
        self._make_labels(labels)
        issue = {"title": title, "description": body, "labels": ",".join(labels)}
        reply = self.call("POST", f"{self.root}/issues", issue)
        return self._labelled(reply.json(shapes.IssueShape).neutral(), labels)

    def close_issue(self, issue: Issue) -> None:
        stale = ",".join(name for name in issue.labels if name.lower().startswith(STATUS_PREFIX))
        self.call("PUT", f"{self.root}/issues/{issue.number}", {"state_event": "close", "remove_labels": stale})

    def ci(self, commit: str) -> Ci:
        return self._commit_checks(self._checks(commit))

    def set_status(self, pull: PullRequest, state: StatusState, description: str) -> bool:
        """Add the status to the pipeline that decides on merging. Without a pipeline, start one on the branch."""
        if not pull.head:
            raise self._unready(pull.number)
        pipeline = self._deciding_pipeline(pull)
        commit = pipeline.sha if pipeline else pull.head
        place = {"ref": pipeline.ref, "pipeline_id": pipeline.id} if pipeline else {"ref": pull.branch}

        wanted = "failed" if state == "failure" else state
        description = brief(description, MAX_DESCRIPTION)
        current = self._jobs(commit, name=STATUS, **place).get(STATUS) if pipeline else None
        if current and (current.status, current.description or "") == (wanted, description):
            return False
        fields = {"name": STATUS, "state": wanted, "description": description, **place}
        try:
            self._post_status(commit, fields)
        except ServiceError as error:
            if error.status != 400 or "transition" not in error.message:
                raise
            # GitLab cannot reword a pending status, but replaces a status that has ended. So cancel it first.
            self._post_status(commit, fields | {"state": "canceled"})
            self._post_status(commit, fields)
        return True

    def _deciding_pipeline(self, pull: PullRequest) -> shapes.Pipeline | None:
        """Return the pipeline that GitLab checks before it merges the head, or None if the head has no pipeline.

        Raises `IneffectiveStatusError` for a fork's merge request that has no such pipeline in this project.
        """
        request = self._merge_request(pull.number)
        pipeline = request.head_pipeline
        if pipeline and pipeline.project_id == request.target_project_id and self._ran_for(pipeline, pull):
            return pipeline
        if pull.is_from_fork:
            message = f"Merge request {pull.number} has no pipeline in {self.repo}, so a status would block nothing."
            hint = "It comes from a fork. Run a pipeline from its Pipelines tab, and then run this again."
            raise IneffectiveStatusError("service_refused", message, hint)
        return None

    def _ran_for(self, pipeline: shapes.Pipeline, pull: PullRequest) -> bool:
        """Say whether the pipeline is for the head. A merged results pipeline runs on a merge of the head."""
        if pipeline.sha == pull.head:
            return True
        if pipeline.ref not in (f"refs/merge-requests/{pull.number}/{kind}" for kind in ("merge", "train")):
            return False
        merge = self._find(f"/repository/commits/{segment(pipeline.sha)}")
        return merge is not None and pull.head in merge.json(shapes.Parents).parent_ids

    def _post_status(self, commit: str, fields: dict[str, object]) -> None:
        """Post a commit status. Retry after a 409, which means that another update held the lock."""
        for tries in range(1, http.TRIES + 1):
            retryable = [409] if tries < http.TRIES else []
            reply = self.call("POST", f"{self.root}/statuses/{segment(commit)}", fields, expect=retryable)
            if reply.status != 409:
                return
            time.sleep(http.FIRST_PAUSE * tries)

    def _merge_request(self, number: int) -> shapes.MergeRequest:
        return self._get(f"/merge_requests/{number}", shapes.MergeRequest, f"Merge request {number}")

    def _jobs(self, commit: str, **query: object) -> dict[str, shapes.Job]:
        """Return the newest job of each name, since a commit may have several pipelines."""
        jobs = self._list(f"/repository/commits/{segment(commit)}/statuses", shapes.Job, **query)
        return {job.name: job for job in sorted(jobs, key=lambda job: job.id)}

    def _checks(self, commit: str) -> Iterator[tuple[str, str | None]]:
        """Yield each required job's name and outcome. The pipeline's own state would include Segue's status."""
        for name, job in self._jobs(commit).items():
            is_optional = job.allow_failure and job.status in ("failed", "canceled", "manual")
            if name != STATUS and not is_optional:
                yield name, OUTCOMES.get(job.status, "pending")
