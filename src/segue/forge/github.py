"""GitHub: github.com, its tenants under ghe.com, and Enterprise Server."""

from collections.abc import Iterator, Sequence
from itertools import islice

from segue.core.errors import SegueError
from segue.core.http import Reply, ServiceError, retry_after
from segue.forge import github_shapes as shapes
from segue.forge.labels import STATUS_PREFIX
from segue.forge.protocol import STATUS, Ci, Comment, Issue, LineComment, PullRequest, Review, StatusState
from segue.forge.rest import RestForge, brief, latest, oldest_first, seconds_until, segment
from segue.forge.tokens import Token

HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
MAX_COMMITS = 250
MAX_DESCRIPTION = 140
MAX_ANNOTATIONS = 50
SECONDARY_PAUSE = 60.0  # The seconds to wait after a rate limit that does not say how long it lasts.
FAILURES = ("error", "failure", "cancelled", "timed_out", "action_required", "startup_failure")
OUTCOMES = {**dict.fromkeys(FAILURES, "failed"), "success": "passed", "neutral": "passed", "skipped": None}


class GitHub(RestForge):
    """One repository on GitHub. `Forge` describes the methods."""

    label = "GitHub"  # type: ignore[misc]  # the protocol has it on the class, and Service on the instance
    repo_pattern = r"[\w.-]+/[\w.-]+"
    colour_prefix = ""
    rights = "the permissions for this"

    def __init__(self, api: str, repo: str, token: Token) -> None:
        super().__init__(api, repo, token, f"/repos/{repo}", HEADERS)

    def limit_of(self, reply: Reply) -> float | None:
        """Return the seconds to wait if the reply is a rate limit, or else None."""
        if reply.status not in (403, 429):
            return None
        if (seconds := retry_after(reply)) is not None:
            return seconds
        if reply.headers.get("x-ratelimit-remaining") == "0":
            return seconds_until(reply.headers.get("x-ratelimit-reset")) or SECONDARY_PAUSE
        is_limited = reply.status == 429 or "rate limit" in self.explain(reply).lower()
        return SECONDARY_PAUSE if is_limited else None

    def file(self, path: str, branch: str) -> bytes | None:
        tip = self._get(f"/git/ref/heads/{segment(branch, '/')}", shapes.Ref, f"Branch {branch}").object.sha
        return self._file(f"/contents/{segment(path, '/')}", path, tip)

    def can_write(self, login: str) -> bool:
        reply = self._find(f"/collaborators/{segment(login)}/permission")
        return reply is not None and reply.json(shapes.Permission).permission in ("admin", "write")

    def pull(self, number: int) -> PullRequest:
        return self._get(f"/pulls/{number}", shapes.Pull, f"Pull request {number}").neutral()

    def pulls(self, limit: int) -> list[PullRequest]:
        found = self._list("/pulls", shapes.Pull, state="open", sort="updated", direction="desc")
        return [pull.neutral() for pull in islice(found, limit)]

    def pull_from(self, branch: str) -> PullRequest | None:
        owner = self.repo.partition("/")[0]
        for item in self._list("/pulls", shapes.Pull, state="open", head=f"{owner}:{branch}"):
            pull = item.neutral()
            if pull.branch == branch and not pull.is_from_fork:
                return pull
        return None

    def pull_ref(self, number: int) -> str:
        return f"refs/pull/{number}/head"

    def commit_messages(self, number: int) -> list[str]:
        count = self._get(f"/pulls/{number}", shapes.CommitCount, f"Pull request {number}").commits
        if count > MAX_COMMITS:
            message = f"Pull request {number} has {count} commits, and GitHub lists only {MAX_COMMITS}."
            raise SegueError("too_large", message, "Squash some, or split it.")
        messages = [item.commit.message for item in self._list(f"/pulls/{number}/commits", shapes.Commit)]
        if len(messages) != count:
            raise self._unready(number)
        return messages

    def open_pull(self, branch: str, base: str, title: str, body: str, *, is_draft: bool = False) -> PullRequest:
        pull = {"head": branch, "base": base, "title": title, "body": body, "draft": is_draft}
        return self.call("POST", f"{self.root}/pulls", pull).json(shapes.Pull).neutral()

    def describe_pull(self, number: int, body: str) -> None:
        self.call("PATCH", f"{self.root}/pulls/{number}", {"body": body})

    def comments(self, number: int) -> list[Comment]:
        found = self._list(f"/issues/{number}/comments", shapes.CommentShape)
        return oldest_first(comment.neutral() for comment in found)

    def comment(self, number: int, body: str) -> Comment:
        reply = self.call("POST", f"{self.root}/issues/{number}/comments", {"body": body})
        return reply.json(shapes.CommentShape).neutral()

    def reviews(self, pull: PullRequest) -> list[Review]:
        listed = self._list(f"/pulls/{pull.number}/reviews", shapes.ReviewShape)
        return [review.neutral() for review in listed if review.state != "PENDING"]

    def line_comments(self, number: int) -> list[LineComment]:
        return [comment.neutral() for comment in self._list(f"/pulls/{number}/comments", shapes.LineCommentShape)]

    def ci_reports(self, commit: str, names: Sequence[str]) -> dict[str, str]:
        """Read each check run's summary and annotations. A job's log is on another host, so it is not read."""
        runs = self._runs(commit) if names else None
        reports = {}
        for run in sorted(runs or [], key=lambda run: run.id):
            if not (run.name and run.name in names and run.output):
                continue
            lines = [run.output.title, run.output.summary, run.output.text]
            if run.output.annotations_count:
                annotations = islice(
                    self._list(f"/check-runs/{run.id}/annotations", shapes.Annotation), MAX_ANNOTATIONS
                )
                lines += [f"{note.path}:{note.start_line} {note.message}" for note in annotations]
            reports[run.name] = "\n".join(filter(None, lines))
        return reports

    def issue(self, number: int) -> Issue:
        # A transferred issue redirects to another repository, where numbers mean other issues.
        found = self._get(f"/issues/{number}", shapes.IssueShape, f"Issue {number}", missing=(301, 404, 410))
        if found.pull_request is not None:
            raise SegueError("not_found", f"{number} is a pull request of {self.repo}.", "Give an issue's number.")
        return found.neutral()

    def issues(self, limit: int | None, label: str | None = None, closed_too: bool = False) -> list[Issue]:
        # To list all, order by age: an update between two pages would otherwise hide an issue.
        order = {"sort": "created", "direction": "asc"} if limit is None else {"sort": "updated", "direction": "desc"}
        found = self._list("/issues", shapes.IssueShape, state="all" if closed_too else "open", labels=label, **order)
        issues = (item.neutral() for item in found if item.pull_request is None)
        return latest(issues, limit)

    def file_issue(self, title: str, body: str, labels: Sequence[str]) -> Issue:
        self._make_labels(labels)
        reply = self.call("POST", f"{self.root}/issues", {"title": title, "body": body, "labels": list(labels)})
        return self._labelled(reply.json(shapes.IssueShape).neutral(), labels)

    def close_issue(self, issue: Issue) -> None:
        path = f"{self.root}/issues/{issue.number}"
        for name in issue.labels:
            if name.lower().startswith(STATUS_PREFIX):
                self.call("DELETE", f"{path}/labels/{segment(name)}", expect=[404])
        self.call("PATCH", path, {"state": "closed"})

    def ci(self, commit: str) -> Ci:
        return self._commit_checks(self._checks(commit))

    def set_status(self, pull: PullRequest, state: StatusState, description: str) -> bool:
        description = brief(description, MAX_DESCRIPTION)
        for status in self._statuses(pull.head):
            if (status.context.lower(), status.state, status.description or "") == (STATUS, state, description):
                return False
        fields = {"context": STATUS, "state": state, "description": description}
        self.call("POST", f"{self.root}/statuses/{segment(pull.head)}", fields)
        return True

    def _statuses(self, commit: str) -> Iterator[shapes.Status]:
        """Yield the latest commit status of each name."""
        return self._pages(f"/commits/{segment(commit)}/status", lambda page: page.json(shapes.Statuses).statuses, {})

    def _checks(self, commit: str) -> Iterator[tuple[str, str | None]]:
        """Yield the name and outcome of each status and check run, except Segue's own.

        If the token can read only statuses, raise unless they show that CI has failed or is still running.
        """
        statuses = [
            (status.context, OUTCOMES.get(status.state, "pending"))
            for status in self._statuses(commit)
            if status.context.lower() != STATUS
        ]
        yield from statuses

        runs = self._runs(commit)
        if runs is None:
            if any(outcome in ("failed", "pending") for _, outcome in statuses):
                return
            message = "No commit status has failed, but the token may read neither check runs nor workflow runs."
            raise ServiceError("unauthorized", message, "Give the token read access to Actions.", 403)
        newest = {run.name: run.id for run in sorted(runs, key=lambda run: run.id)}
        for run in runs:
            is_superseded = run.conclusion == "cancelled" and run.id != newest[run.name]
            if not is_superseded:
                yield run.name or "a workflow", OUTCOMES.get(run.conclusion or "", "pending")

    def _runs(self, commit: str) -> list[shapes.CheckRun] | None:
        """Return a commit's check runs, or else its workflow runs. Return None if the token may read neither.

        A fine-grained token cannot be given access to check runs, but can be given access to Actions.
        """
        check_runs = self._pages(
            f"/commits/{segment(commit)}/check-runs", lambda page: page.json(shapes.CheckRuns).check_runs, {}
        )
        workflow_runs = self._pages(
            "/actions/runs", lambda page: page.json(shapes.WorkflowRuns).workflow_runs, {"head_sha": commit}
        )
        for runs in (check_runs, workflow_runs):  # Nothing is fetched until a list is read.
            try:
                return list(runs)
            except ServiceError as error:
                if (error.code, error.status) != ("unauthorized", 403):
                    raise
        return None
