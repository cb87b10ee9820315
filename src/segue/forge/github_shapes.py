"""GitHub's answers, as far as Segue reads them. A deleted account or fork is null."""

from typing import Literal

from msgspec import Struct

from segue.forge.protocol import Comment, Issue, PullRequest
from segue.forge.rest import Moment, Named


class User(Struct):
    login: str


class Repo(Struct):
    id: int


class Side(Struct):
    ref: str
    sha: str
    repo: Repo | None = None


class Item(Struct, kw_only=True):
    number: int
    title: str
    state: Literal["open", "closed"]
    html_url: str
    body: str | None = None
    labels: list[Named] = []
    user: User | None = None


class IssueShape(Item, kw_only=True):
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
    id: int
    created_at: str
    updated_at: str
    body: str | None = None
    user: User | None = None

    def neutral(self) -> Comment:
        """Convert to the form that all forges share."""
        is_edited = self.updated_at != self.created_at
        return Comment(id=self.id, author=_login(self.user), body=self.body or "", is_edited=is_edited)


class CommitCount(Struct):
    commits: int


class Message(Struct):
    message: str


class Commit(Struct):
    commit: Message


class Target(Struct):
    sha: str


class Ref(Struct):
    object: Target


class Permission(Struct):
    permission: str


class Status(Struct):
    context: str
    state: str
    description: str | None = None


class Statuses(Struct):
    statuses: list[Status]


class CheckRun(Struct):
    id: int
    name: str | None = None
    conclusion: str | None = None


class CheckRuns(Struct):
    check_runs: list[CheckRun]


class WorkflowRuns(Struct):
    """One page of the workflow runs of Actions. They have the fields that Segue reads from a check run."""

    workflow_runs: list[CheckRun]


def _login(user: User | None) -> str | None:
    return user.login if user else None
