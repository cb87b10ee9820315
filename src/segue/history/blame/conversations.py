"""Decide which conversations may be credited: those of this repository, and the originals rather than their repeats."""

import re
from collections.abc import Hashable
from contextlib import suppress
from functools import cache

from segue.conversation.overview import Overview, Source
from segue.core import git
from segue.core.errors import SegueError
from segue.history import lineage, reading
from segue.history.archive.store import Archive
from segue.history.blame.cache import Sighting
from segue.history.blame.hashes import path_hashes
from segue.history.blame.links import Link
from segue.history.blame.repository import Repository
from segue.history.stores import Failure, Found, every_tool, scan
from segue.tools.meter import Bookmark, Request
from segue.tools.registry import tools_and_profiles

MAX_TOOL_LENGTH = 40


class Conversations:
    """The conversations in every store, as seen from one repository. Creating this scans the stores."""

    def __init__(self, repository: Repository) -> None:
        self.failures: list[Failure] = []
        self.all = scan(every_tool(), self.failures)
        self._repository = repository
        self._root = path_hashes(str(repository.root))
        self._by_id = {found.ref.id: found for found in reversed(self.all)}
        self._copies: dict[tuple[str, str], lineage.Record] = {}
        try:
            self._copies = {(record.tool, record.id): record for record in lineage.all_records()}
        except SegueError as error:
            self.failures.append(Failure("segue", None, error.code, error.message))

        # Each of these reads a file or runs git, and is asked about the same few conversations many times.
        self.about = cache(_overview)
        self._inherited_requests = cache(_count_inherited_requests)
        self._is_other_repository = cache(self._check_other_repository)

    def linked(self, link: Link) -> Found | None:
        """Return the conversation that a link names, if it is on this machine."""
        return self._by_id.get(link.id)

    def source_of(self, link: Link) -> Source:
        """Return a linked conversation's tool and id. A tool that Segue does not know keeps the link's name for it."""
        if found := self.linked(link):
            return Source(*found.ref.key)
        name = _slug(link.agent)
        for tool in tools_and_profiles().values():
            if name in (tool.name, _slug(tool.label)):
                return Source(tool.name, link.id)
        return Source(name or "unknown", link.id)

    def author_of(self, sighting: Sighting) -> Source:
        """Return the conversation that made a call. For a call that a copy began with, that is the copy's source."""
        record = self._copies.get(sighting.found.ref.key)
        if record and sighting.event.moment.turn <= record.prompts:
            return record.source
        return Source(*sighting.found.ref.key)

    def originals(self, sightings: list[Sighting]) -> list[Sighting]:
        """Keep one sighting of each call, since forks and copies repeat the calls of their source. The order stays."""
        written = {_content_of(one) for one in sightings if not self._may_be_copied(one)}
        repeats: dict[Hashable, list[Sighting]] = {}
        for sighting in sightings:
            content = _content_of(sighting)
            if self._may_be_copied(sighting) and content in written:
                continue
            call = None if self.is_copied(sighting) else sighting.event.moment.call  # a copy may change a call's id
            repeats.setdefault((call, content), []).append(sighting)
        return [self._original_among(group) for group in repeats.values()]

    def is_elsewhere(self, sighting: Sighting) -> bool:
        """Say whether an edit is known to be in another repository. A workspace on another machine may be this one."""
        change = sighting.event.change
        if not change or not change.depth or change.path[: len(self._root)] == self._root:
            return False
        return self.ran_elsewhere(sighting)

    def ran_elsewhere(self, sighting: Sighting) -> bool:
        """Say whether the workspace of a call's conversation is another repository on this machine."""
        workspace = self.about(sighting.found).workspace
        return workspace is not None and self._is_other_repository(workspace)

    def is_copied(self, sighting: Sighting) -> bool:
        """Say whether a call is one that a copy began with."""
        return self.author_of(sighting) != sighting.found.ref.key

    def _may_be_copied(self, sighting: Sighting) -> bool:
        """Do what `is_copied` does, and count every call in an archived copy, whose lineage is on another machine."""
        if sighting.found.ref.key in self._copies:
            return self.is_copied(sighting)
        return isinstance(sighting.found.tool, Archive) and self.about(sighting.found).copied_from is not None

    def _original_among(self, repeats: list[Sighting]) -> Sighting:
        """Choose the conversation that made a call, among those that have the call."""
        if len({one.found.ref.key for one in repeats}) == 1:
            return repeats[0]

        def signs_of_repeating(sighting: Sighting) -> tuple[bool, int, bool]:
            is_from_a_copy = self.author_of(sighting) in self._copies
            return is_from_a_copy, int(sighting.event.moment.at), self.about(sighting.found).parent is not None

        def signs_of_forking(sighting: Sighting) -> tuple[object, ...]:
            found = sighting.found
            return self._inherited_requests(found), self.about(found).started_at, found.ref.modified

        fewest = min(map(signs_of_repeating, repeats))
        likeliest = [one for one in repeats if signs_of_repeating(one) == fewest]
        return likeliest[0] if len(likeliest) == 1 else min(likeliest, key=signs_of_forking)

    def _check_other_repository(self, workspace: str) -> bool:
        """Say whether a folder on this machine is in a repository that is no clone or worktree of this repository."""
        other = git.top_level(workspace) if "\0" not in workspace else None
        root = self._repository.root
        if not other or root.is_relative_to(other):
            return False
        origin = git.repository_of(root)
        if origin and origin == git.repository_of(other):
            return False
        own_head = self._repository.head
        other_head = git.commit_of(other, "HEAD")
        has_ours = own_head and git.commit_of(other, own_head)
        has_theirs = other_head and git.commit_of(root, other_head)
        return not (has_ours or has_theirs)


def _overview(found: Found) -> Overview:
    """Describe a conversation, without redacting it. The conversation may have been deleted a moment ago."""
    try:
        return reading.overview(found, redactor=None)
    except SegueError as error:
        return reading.placeholder(found, error)


def _count_inherited_requests(found: Found) -> int:
    """Count the requests that a conversation has from the conversation that it was forked from."""
    with suppress(Exception):  # this only settles a tie, and a damaged file may raise anything
        events = found.tool.meter.read(found.ref, Bookmark())
        return sum(event.is_inherited for event in events if isinstance(event, Request))
    return 0


def _content_of(sighting: Sighting) -> Hashable:
    """Return what a call wrote, in a form that is equal for each repeat of the call."""
    change = sighting.event.change
    return (change.path[-1:], change.lines, change.removed) if change else sighting.event.keys


def _slug(name: str) -> str:
    return "-".join(re.findall(r"[a-z0-9]+", name.lower()))[:MAX_TOOL_LENGTH]
