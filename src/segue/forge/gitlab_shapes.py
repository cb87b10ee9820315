"""GitLab's answers, as far as Segue reads them."""

from typing import Literal

from msgspec import Struct

from segue.forge.protocol import Comment, Issue, LineComment, PullRequest
from segue.forge.rest import Moment

STATES: dict[str, Literal["open", "merged"]] = {"opened": "open", "locked": "open", "merged": "merged"}


class User(Struct):
    """An account."""

    id: int
    username: str


class Member(Struct):
    """A member of the project. A blocked member, or one who awaits approval, is not `active`."""

    access_level: int
    state: str = "active"
    membership_state: str = "active"


class Item(Struct, kw_only=True):
    """The fields that issues and merge requests share. `iid` is the number within the project."""

    iid: int
    title: str
    state: str
    web_url: str
    description: str | None = None
    labels: list[str] = []
    author: User | None = None


class IssueShape(Item, kw_only=True):
    """An issue."""

    updated_at: Moment

    def neutral(self) -> Issue:
        """Convert to the form that all forges share."""
        return Issue(
            number=self.iid,
            title=self.title,
            body=self.description or "",
            is_open=self.state == "opened",
            labels=self.labels,
            author=_login(self.author),
            url=self.web_url,
            updated_at=self.updated_at,
        )


class DiffRefs(Struct):
    """What a merge request's diff compares. `base_sha` is the commit where the branch left its target."""

    base_sha: str | None = None


class Pipeline(Struct):
    """A run of CI. For a merge request from a fork, `project_id` is usually the fork's."""

    id: int
    ref: str
    sha: str
    project_id: int


class MergeRequest(Item, kw_only=True):
    """A merge request. Its state is `locked` while it is being merged."""

    source_branch: str
    target_branch: str
    target_project_id: int
    source_project_id: int | None = None
    sha: str | None = None
    diff_refs: DiffRefs | None = None
    draft: bool = False
    head_pipeline: Pipeline | None = None  # It decides on merging, unless it ran for an older head.

    def neutral(self) -> PullRequest:
        """Convert to the form that all forges share."""
        return PullRequest(
            number=self.iid,
            title=self.title,
            body=self.description or "",
            state=STATES.get(self.state, "closed"),
            is_draft=self.draft,
            head=self.sha or "",
            branch=self.source_branch,
            base=self.target_branch,
            is_from_fork=self.source_project_id != self.target_project_id,
            labels=self.labels,
            author=_login(self.author),
            url=self.web_url,
        )


class Note(Struct):
    """A comment. A `system` note is one of GitLab's own notices, such as for a new commit."""

    id: int
    created_at: str
    updated_at: str
    body: str | None = None
    author: User | None = None
    system: bool = False

    @property
    def is_touched(self) -> bool:
        """Say whether anything happened to the note: an edit, but also an emoji, a reply or a resolve."""
        return self.updated_at != self.created_at

    def neutral(self, is_edited: bool = False) -> Comment:
        """Convert to the form that all forges share."""
        return Comment(id=self.id, author=_login(self.author), body=self.body or "", is_edited=is_edited)


class Parents(Struct):
    """A commit, of which only the parents matter."""

    parent_ids: list[str]


class Position(Struct):
    head_sha: str | None = None
    new_path: str | None = None
    new_line: int | None = None


class DiffNote(Struct):
    """A note, read for its place in the diff. Only a comment on the diff has a `position`."""

    body: str | None = None
    author: User | None = None
    position: Position | None = None
    resolved: bool | None = None
    system: bool = False

    def neutral(self) -> LineComment:
        """Convert to the form that all forges share."""
        position = self.position or Position()
        return LineComment(
            author=_login(self.author),
            commit=position.head_sha,
            path=position.new_path or "",
            line=position.new_line,
            body=self.body or "",
            is_settled=bool(self.resolved),
        )


class Approval(Struct):
    user: User
    approved_at: Moment | None = None


class Approvals(Struct):
    approved_by: list[Approval] = []


class Version(Struct):
    """What a merge request held after one push."""

    head_commit_sha: str | None
    created_at: Moment


class Commit(Struct):
    """A commit."""

    id: str
    message: str


class Branch(Struct):
    """A branch, with the commit at its tip."""

    commit: Commit


class Job(Struct):
    """A job of a pipeline. GitLab stores a commit status as a job too."""

    id: int
    name: str
    status: str
    description: str | None = None
    allow_failure: bool | None = None


def _login(user: User | None) -> str | None:
    return user.username if user else None
