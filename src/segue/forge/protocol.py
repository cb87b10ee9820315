"""What Segue asks of a forge. GitLab's merge requests and notes are pull requests and comments here."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from datetime import datetime
from typing import ClassVar, Literal, NamedTuple

STATUS = "segue/merge-check"
StatusState = Literal["success", "pending", "failure"]


class Issue(NamedTuple):
    number: int
    title: str
    body: str
    is_open: bool
    labels: list[str]
    author: str | None
    url: str
    updated_at: datetime


class PullRequest(NamedTuple):
    """`head` is its last commit, `branch` the one that it comes from, and `base` the one that it is to go into."""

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
    id: int
    author: str | None
    body: str
    is_edited: bool


class Ci(NamedTuple):
    """Without Segue's own status. `failing` names the checks that failed."""

    state: Literal["none", "pending", "passed", "failed"]
    failing: list[str]


class Forge(ABC):
    """One repository. Texts are sent as they are given, so pass what others wrote through `forge.text` first."""

    label: ClassVar[str]
    repo: str

    @abstractmethod
    def default_branch(self) -> str: ...

    @abstractmethod
    def file(self, path: str, branch: str) -> bytes | None:
        """As it is at that branch's tip. None if the branch has no such file."""

    @abstractmethod
    def can_write(self, login: str) -> bool:
        """Whether that account may push to the repository."""

    @abstractmethod
    def pull(self, number: int) -> PullRequest: ...

    @abstractmethod
    def pulls(self, limit: int) -> list[PullRequest]:
        """Open ones, the most recently updated first."""

    @abstractmethod
    def pull_from(self, branch: str) -> PullRequest | None:
        """The open one from this repository's own branch of that name, never a fork's."""

    @abstractmethod
    def pull_ref(self, number: int) -> str:
        """The ref from which git can fetch its head."""

    @abstractmethod
    def commit_messages(self, number: int) -> list[str]:
        """Of all of a pull request's commits. It fails rather than give only some."""

    @abstractmethod
    def open_pull(self, branch: str, base: str, title: str, body: str) -> PullRequest: ...

    @abstractmethod
    def describe_pull(self, number: int, body: str) -> None: ...

    @abstractmethod
    def comments(self, number: int) -> list[Comment]:
        """All of a pull request's, oldest first, without the forge's own notices."""

    @abstractmethod
    def comment(self, number: int, body: str) -> Comment:
        """On a pull request."""

    @abstractmethod
    def issue(self, number: int) -> Issue:
        """A pull request's number is `not_found`."""

    @abstractmethod
    def issues(self, limit: int | None, label: str | None = None, closed_too: bool = False) -> list[Issue]:
        """The most recently updated first, without pull requests."""

    @abstractmethod
    def file_issue(self, title: str, body: str, labels: Sequence[str]) -> Issue:
        """Labels of the taxonomy that the repository lacks are made first."""

    @abstractmethod
    def close_issue(self, issue: Issue) -> None:
        """Its `status:` labels are taken off first."""

    @abstractmethod
    def ci(self, commit: str) -> Ci:
        """A commit that the forge does not have has none."""

    @abstractmethod
    def set_status(self, pull: PullRequest, state: StatusState, description: str) -> bool:
        """`STATUS`, on its head. False if it was so already, and then nothing is sent."""
