"""What Segue asks of a forge. GitLab's merge requests and notes are pull requests and comments here."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from datetime import datetime
from typing import ClassVar, Literal, NamedTuple

from segue.core.errors import SegueError

STATUS = "segue/merge-check"
CI_JOB = "segue-merge-check"  # The job that `segue init --ci` writes.
StatusState = Literal["success", "pending", "failure"]


class Issue(NamedTuple):
    """An issue, in the same form for every forge."""

    number: int
    title: str
    body: str
    is_open: bool
    labels: list[str]
    author: str | None
    url: str
    updated_at: datetime


class PullRequest(NamedTuple):
    """A pull request. `head` is its last commit, `branch` is where it comes from, and `base` is where it goes."""

    number: int
    title: str
    body: str
    state: Literal["open", "closed", "merged"]
    is_draft: bool
    head: str
    branch: str
    base: str
    is_from_fork: bool
    labels: list[str]
    author: str | None
    url: str


class Comment(NamedTuple):
    """A comment on a pull request. `author` is None for a deleted account."""

    id: int
    author: str | None
    body: str
    is_edited: bool


class Review(NamedTuple):
    """A review made in the forge itself. `commit` is the head that it is for, or None if the forge does not say."""

    author: str | None
    is_by_bot: bool
    commit: str | None
    state: Literal["approved", "changes_requested", "commented", "dismissed"]
    body: str


class LineComment(NamedTuple):
    """A comment on a pull request's diff at `commit`. It `is_settled` if it is known to be resolved or outdated."""

    author: str | None
    commit: str | None
    path: str
    line: int | None
    body: str
    is_settled: bool

    def text(self) -> str:
        """Return the comment after its place, as in "cart.py:12 Round this"."""
        place = f"{self.path}:{self.line}" if self.line else self.path
        return f"{place} {self.body}"


class Ci(NamedTuple):
    """The state of a commit's checks, without Segue's own status. `failing` names the checks that failed."""

    state: Literal["none", "pending", "passed", "failed"]
    failing: list[str]


class IneffectiveStatusError(SegueError):
    """A commit status was not set, because the forge would ignore it when it decides on merging."""


class Forge(ABC):
    """One repository. Texts are sent as they are given, so pass what others wrote through `forge.text` first."""

    label: ClassVar[str]
    repo: str

    @abstractmethod
    def default_branch(self) -> str:
        """Return the name of the repository's default branch."""

    @abstractmethod
    def file(self, path: str, branch: str) -> bytes | None:
        """Return a file's content at the tip of `branch`, or None if the branch has no such file."""

    @abstractmethod
    def can_write(self, login: str) -> bool:
        """Say whether the account may push to the repository."""

    @abstractmethod
    def pull(self, number: int) -> PullRequest:
        """Return a pull request, whether it is open or not."""

    @abstractmethod
    def pulls(self, limit: int) -> list[PullRequest]:
        """Return the open pull requests, the most recently updated first."""

    @abstractmethod
    def pull_from(self, branch: str) -> PullRequest | None:
        """Return the open pull request from this repository's `branch`, never from a fork's branch of that name."""

    @abstractmethod
    def pull_ref(self, number: int) -> str:
        """Return the ref from which git can fetch a pull request's head."""

    @abstractmethod
    def commit_messages(self, number: int) -> list[str]:
        """Return the messages of all of a pull request's commits. Raise an error rather than return only some."""

    @abstractmethod
    def open_pull(self, branch: str, base: str, title: str, body: str, *, is_draft: bool = False) -> PullRequest:
        """Open a pull request from `branch` into `base`."""

    @abstractmethod
    def describe_pull(self, number: int, body: str) -> None:
        """Replace a pull request's description."""

    @abstractmethod
    def comments(self, number: int) -> list[Comment]:
        """Return a pull request's comments, oldest first, without the forge's own notices."""

    @abstractmethod
    def comment(self, number: int, body: str) -> Comment:
        """Post a comment on a pull request."""

    @abstractmethod
    def has_issues(self) -> bool:
        """Say whether the repository has issues turned on. A fork on GitHub starts with them off."""

    @abstractmethod
    def reviews(self, pull: PullRequest) -> list[Review]:
        """Return a pull request's submitted reviews, oldest first. GitLab has only approvals."""

    @abstractmethod
    def line_comments(self, number: int) -> list[LineComment]:
        """Return the comments on a pull request's diff, oldest first."""

    @abstractmethod
    def ci_reports(self, commit: str, names: Sequence[str]) -> dict[str, str]:
        """Return what the checks with these names reported, by name. A report that cannot be read is left out."""

    @abstractmethod
    def issue(self, number: int) -> Issue:
        """Return an issue. The number of a pull request raises `not_found`."""

    @abstractmethod
    def issues(self, limit: int | None, label: str | None = None, closed_too: bool = False) -> list[Issue]:
        """Return the issues, the most recently updated first, without pull requests."""

    @abstractmethod
    def file_issue(self, title: str, body: str, labels: Sequence[str]) -> Issue:
        """Create an issue. First create any of Segue's labels that the repository lacks."""

    @abstractmethod
    def close_issue(self, issue: Issue) -> None:
        """Remove an issue's `status:` labels, and close it."""

    @abstractmethod
    def ci(self, commit: str) -> Ci:
        """Return the state of a commit's checks. It is `none` for a commit that the forge does not have."""

    @abstractmethod
    def set_status(self, pull: PullRequest, state: StatusState, description: str) -> bool:
        """Set the commit status `STATUS` on the head. Return False, and send nothing, if it is set so already.

        Raises `IneffectiveStatusError` if no status that Segue can set would block the merge.
        """
