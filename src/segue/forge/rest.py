"""What the REST APIs of GitHub and GitLab have in common."""

import re
from base64 import b64decode
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import islice
from time import time
from typing import Annotated, Any, ClassVar, TypeVar
from urllib.parse import parse_qsl, quote

import msgspec

from segue.core.coerce import well_formed
from segue.core.errors import SegueError
from segue.core.http import Reply, Service, ServiceError
from segue.core.terminal import one_line
from segue.forge.labels import COLOURS
from segue.forge.protocol import Ci, Comment, Forge, Issue
from segue.forge.tokens import Token

Shape = TypeVar("Shape")
Moment = Annotated[datetime, msgspec.Meta(tz=True)]
PAGE_SIZE = 100
MAX_PAGES = 100


class Named(msgspec.Struct):
    """Something of which only the name matters, such as a label."""

    name: str


class Repository(msgspec.Struct):
    """A repository on GitHub, or a project on GitLab. An empty repository may have no default branch."""

    default_branch: str | None = None
    has_issues: bool = True  # GitHub's name
    issues_enabled: bool = True  # GitLab's name


class Content(msgspec.Struct):
    """A file, as the API gives it."""

    encoding: str = ""
    content: str = ""


class RestForge(Service, Forge):
    """A forge with a REST API. The paths that its private methods take are relative to `root`, the repository."""

    repo_pattern: ClassVar[str]
    colour_prefix: ClassVar[str]
    rights: ClassVar[str]

    def __init__(self, api: str, repo: str, token: Token, root: str, headers: Mapping[str, str]) -> None:
        hint = f"Check that the token from {token.source} is current, reaches {repo}, and has {self.rights}."
        super().__init__(self.label, api, {"Authorization": f"Bearer {token.value}", **headers}, hint)
        self.repo = repo
        self.root = root
        self._token = token

    def default_branch(self) -> str:
        if branch := self._get("", Repository, "The repository").default_branch:
            return branch
        raise ServiceError("not_found", f"{self.repo} has no branch that the token can see.", "Push one first.")

    def has_issues(self) -> bool:
        repository = self._get("", Repository, "The repository")
        return repository.has_issues and repository.issues_enabled

    def explain(self, reply: Reply) -> str:
        """Return what the forge said about a failed request, on one line and without the token."""
        if reply.status < 400:
            return "The repository may have moved. If so, run git remote set-url origin URL."
        with suppress(ServiceError, RecursionError):
            error = reply.json(dict[str, Any])
            said = [error.get(key) for key in ("message", "errors", "error", "error_description")]
            return one_line(" ".join(_words(said))).replace(self._token.value, "[token]")
        return ""

    def _get(self, path: str, shape: type[Shape], what: str, missing: Collection[int] = (404, 410)) -> Shape:
        """Fetch one object. A status in `missing` raises `not_found`, with a message that calls the object `what`."""
        reply = self.call("GET", self.root + path, expect=missing)
        if reply.status in missing:
            raise self._missing(what, reply.status)
        return reply.json(shape)

    def _missing(self, what: str, status: int) -> ServiceError:
        message = f"{what} was not found at {self.repo} on {self.label}."
        return ServiceError("not_found", message, f"If it is there, it is hidden. {self._credentials_hint}", status)

    def _find(self, path: str) -> Reply | None:
        """Fetch `path`, or return None if it is missing. A hidden repository gives the same status, and is an error."""
        reply = self.call("GET", self.root + path, expect=[404])
        if reply.status != 404:
            return reply
        self._get("", Repository, "The repository")
        return None

    def _file(self, place: str, path: str, commit: str) -> bytes | None:
        """Fetch the content of the file `path` at `commit` from the API path `place`. Return None if it is missing."""
        reply = self.call("GET", f"{self.root}{place}", query={"ref": commit}, expect=[404])
        if reply.status == 404 and "commit" in self.explain(reply).lower():
            raise self._missing(f"Commit {commit}", 404)
        if reply.status == 404:
            return None
        found: Content | list[Any] = reply.json(Content | list[Any])  # type: ignore[arg-type]
        if isinstance(found, list):  # The path is a folder.
            return None
        with suppress(ValueError):
            if found.encoding == "base64":
                return b64decode(found.content)
        message = f"{self.label} does not give {path}: it is too large, or not a plain file."
        raise ServiceError("service_refused", message, "Make it a plain file of under 1 MB.")

    def _list(self, path: str, shape: type[Shape], **query: Any) -> Iterator[Shape]:
        """Yield the items of a list, fetching its pages as they are needed."""
        return self._pages(path, lambda reply: reply.json(list[shape]), query)  # type: ignore[valid-type]

    def _pages(self, path: str, items_of: Callable[[Reply], list[Shape]], query: dict[str, Any]) -> Iterator[Shape]:
        """Yield the items that `items_of` finds on each page. Query values of None are left out."""
        given = {key: value for key, value in query.items() if value is not None}
        query = {"per_page": PAGE_SIZE, **given}
        for page in range(1, MAX_PAGES + 1):
            reply = self.call("GET", self.root + path, query=query)
            items = items_of(reply)
            yield from items

            next_page = reply.headers.get("x-next-page")
            links = reply.headers.get("link")
            if next_page:
                query["page"] = next_page
            elif link := re.search(r'\?([^<>]*)>;\s*rel="next"', links or ""):
                # Use only the link's query, so that it can neither lead elsewhere nor break behind a proxy.
                query |= parse_qsl(link[1])
            elif next_page is None and links is None and len(items) >= PAGE_SIZE:  # a proxy may drop the headers
                query["page"] = page + 1
            else:
                return
        message = f"{self.repo} has over {MAX_PAGES} pages of {path.rpartition('/')[2]}, which is more than is read."
        raise SegueError("too_large", message, f"Do this on {self.label} itself.")

    def _commit_checks(self, checks: Iterable[tuple[str, str | None]]) -> Ci:
        """Sum up a commit's checks from their names and outcomes. A skipped check has the outcome None.

        `checks` fetches them as it is read. A commit that the forge does not have has no CI.
        """
        try:
            found = list(checks)
        except ServiceError as error:
            if error.status not in (404, 422):
                raise
            self._get("", Repository, "The repository")  # Raises if the whole repository is hidden.
            return Ci("none", [])
        if failing := sorted({name for name, outcome in found if outcome == "failed"}):
            return Ci("failed", failing)
        outcomes = {outcome for _, outcome in found}
        if "pending" in outcomes:
            return Ci("pending", [])
        return Ci("passed" if "passed" in outcomes else "none", [])

    def _make_labels(self, labels: Sequence[str]) -> None:
        """Create those of Segue's labels that the repository lacks."""
        wanted = [name for name in dict.fromkeys(labels) if name in COLOURS]
        if not wanted:
            return
        present = {existing.name.lower() for existing in self._list("/labels", Named)}
        for name in wanted:
            if name not in present:  # A refusal as a duplicate means that someone has just made it.
                label = {"name": name, "color": self.colour_prefix + COLOURS[name]}
                self.call("POST", f"{self.root}/labels", label, expect=[409, 422])

    def _labelled(self, issue: Issue, labels: Sequence[str]) -> Issue:
        """Return a new issue, or raise if the forge dropped its labels. Segue finds its issues again by a label."""
        if labels and not issue.labels:
            message = f"{issue.url} was filed, but the account may not set labels, so a repeat would file it again."
            raise ServiceError(
                "unauthorized", message, f"Give it {', '.join(labels)} by hand. {self._credentials_hint}"
            )
        return issue

    def _unready(self, number: int) -> ServiceError:
        """Build the error for a pull request that the forge is still updating after a push."""
        message = f"{self.label} does not list all the commits of pull request {number} yet."
        return ServiceError("service_unavailable", message, "Try again in a moment.")


def segment(text: str, safe: str = "") -> str:
    """Quote `text` for use in a URL's path. Refuse parts such as `..`, which would lead to another path."""
    if {"", ".", ".."} & set(text.split("/")):
        raise SegueError("usage", f"{text!r} is not the name of a branch, a file or an account.", "Check it.")
    return quote(well_formed(text), safe=safe)


def latest(issues: Iterable[Issue], limit: int | None) -> list[Issue]:
    """Return up to `limit` issues, newest first and each once. A change between two pages can repeat an issue."""
    found = {issue.number: issue for issue in islice(issues, limit)}
    return sorted(found.values(), key=lambda issue: issue.updated_at, reverse=True)


def oldest_first(comments: Iterable[Comment]) -> list[Comment]:
    """Sort comments by id, without repeats. Dates would not do: an owner on GitLab can choose a comment's date."""
    by_id = {comment.id: comment for comment in comments}
    return sorted(by_id.values())


def brief(text: str, limit: int) -> str:
    """Fit `text` into a status's description, where GitHub refuses any character of four bytes."""
    line = re.sub("[\U00010000-\U0010ffff]", "\ufffd", one_line(well_formed(text)))
    return line if len(line) <= limit else f"{line[: limit - 1]}…"


def seconds_until(epoch: str | None) -> float | None:
    """Return how long to wait until the Unix time in a header has passed, or None if the header is not one."""
    if not (epoch and re.fullmatch("[0-9]{1,12}", epoch)):
        return None
    return max(int(epoch) - time(), 0) + 1


def _words(value: object) -> Iterator[str]:
    """Yield the sentences of an error, which may be a text, a list, fields with faults, or GitHub's objects."""
    if isinstance(value, str):
        yield value if value.endswith(".") else f"{value}."
    elif isinstance(value, list):
        for item in value:
            yield from _words(item)
    elif isinstance(value, dict) and "code" in value:
        yield from _words(value.get("message") or f"{value.get('field')}: {value['code']}")
    elif isinstance(value, dict):
        for field, faults in value.items():
            for words in _words(faults):
                yield f"{field}: {words}"
