"""GitHub's answers, as far as Segue reads them. A deleted account or fork is null."""

from typing import Literal

from msgspec import Struct

from segue.forge.protocol import Comment, Issue, LineComment, PullRequest, Review
from segue.forge.rest import Moment, Named

REVIEW_STATES: dict[str, Literal["approved", "changes_requested", "dismissed"]] = {
    "APPROVED": "approved",
    "CHANGES_REQUESTED": "changes_requested",
    "DISMISSED": "dismissed",
}


class User(Struct):
    """An account."""

    login: str
    type: str = "User"


class Repo(Struct):
    """A repository. Its id tells a fork from the original."""

    id: int


class Side(Struct):
    """The head or the base of a pull request. `ref` is the branch's name."""

    ref: str
    sha: str
    repo: Repo | None = None


class Item(Struct, kw_only=True):
    """The fields that issues and pull requests share."""

    number: int
    title: str
    state: Literal["open", "closed"]
    html_url: str
    body: str | None = None
    labels: list[Named] = []
    user: User | None = None


class IssueShape(Item, kw_only=True):
    """An issue. GitHub lists pull requests as issues too, and sets `pull_request` on those."""

    updated_at: Moment
    pull_request: object = None

    def neutral(self) -> Issue:
        """Convert to the form that all forges share."""
        return Issue(
            number=self.number,
            title=self.title,
            body=self.body or "",
            is_open=self.state == "open",
            labels=[label.name for label in self.labels],
            author=_login(self.user),
            url=self.html_url,
            updated_at=self.updated_at,
        )


class Pull(Item, kw_only=True):
    """A pull request. A merged pull request has the state `closed`, and a date in `merged_at`."""

    head: Side
    base: Side
    draft: bool = False
    merged_at: str | None = None

    def neutral(self) -> PullRequest:
        """Convert to the form that all forges share."""
        return PullRequest(
            number=self.number,
            title=self.title,
            body=self.body or "",
            state="merged" if self.merged_at else self.state,
            is_draft=self.draft,
            head=self.head.sha,
            branch=self.head.ref,
            base=self.base.ref,
            is_from_fork=self.head.repo is None or self.head.repo != self.base.repo,
            labels=[label.name for label in self.labels],
            author=_login(self.user),
            url=self.html_url,
        )


class CommentShape(Struct):
    """A comment on an issue or a pull request. Only an edit moves `updated_at`."""

    id: int
    created_at: str
    updated_at: str
    body: str | None = None
    user: User | None = None

    def neutral(self) -> Comment:
        """Convert to the form that all forges share."""
        is_edited = self.updated_at != self.created_at
        return Comment(id=self.id, author=_login(self.user), body=self.body or "", is_edited=is_edited)


class ReviewShape(Struct):
    state: str
    commit_id: str | None = None
    body: str | None = None
    user: User | None = None

    def neutral(self) -> Review:
        """Convert to the form that all forges share."""
        return Review(
            author=_login(self.user),
            is_by_bot=bool(self.user and self.user.type == "Bot"),
            commit=self.commit_id,
            state=REVIEW_STATES.get(self.state, "commented"),
            body=self.body or "",
        )


class LineCommentShape(Struct):
    """A comment on the diff. `line` is null once the line has changed, and for a comment on a whole file."""

    path: str
    original_commit_id: str | None = None
    line: int | None = None
    subject_type: str = "line"
    body: str | None = None
    user: User | None = None

    def neutral(self) -> LineComment:
        """Convert to the form that all forges share."""
        return LineComment(
            author=_login(self.user),
            commit=self.original_commit_id,
            path=self.path,
            line=self.line,
            body=self.body or "",
            is_settled=self.line is None and self.subject_type == "line",
        )


class Annotation(Struct):
    path: str
    start_line: int | None = None
    message: str | None = None


class CheckOutput(Struct):
    title: str | None = None
    summary: str | None = None
    text: str | None = None
    annotations_count: int = 0


class CommitCount(Struct):
    """A pull request, of which only the number of commits matters."""

    commits: int


class Message(Struct):
    """The part of a commit that has its message."""

    message: str


class Commit(Struct):
    """An entry in a pull request's list of commits."""

    commit: Message


class Target(Struct):
    """The commit that a ref points to."""

    sha: str


class Ref(Struct):
    """A git ref, such as a branch."""

    object: Target


class Permission(Struct):
    """An account's access to the repository: `admin`, `write`, `read` or `none`."""

    permission: str


class Status(Struct):
    """A commit status. `context` is its name."""

    context: str
    state: str
    description: str | None = None


class Statuses(Struct):
    """One page of a commit's statuses, with only the latest of each name."""

    statuses: list[Status]


class CheckRun(Struct):
    """A check, such as a job of Actions. `conclusion` is null until the check has finished."""

    id: int
    name: str | None = None
    conclusion: str | None = None
    output: CheckOutput | None = None


class CheckRuns(Struct):
    """One page of a commit's check runs."""

    check_runs: list[CheckRun]


class WorkflowRuns(Struct):
    """One page of the workflow runs of Actions. They have the fields that Segue reads from a check run."""

    workflow_runs: list[CheckRun]


def _login(user: User | None) -> str | None:
    return user.login if user else None
