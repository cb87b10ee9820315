"""Weigh the evidence for each line: recorded links, edits that added the line, and the command that committed it."""

import math
import posixpath
import time
from collections.abc import Iterable
from functools import cache
from typing import Literal, NamedTuple

from segue.conversation.overview import Source
from segue.history.blame import shell
from segue.history.blame.cache import Progress, Sighting, look_up
from segue.history.blame.conversations import Conversations
from segue.history.blame.hashes import RARE_LENGTH, Hashes, ends_with, hash_of, path_hashes, squeezed
from segue.history.blame.links import Links
from segue.history.blame.matching import MIN_RUN_LENGTH, Match, matches
from segue.history.blame.repository import Commit, FileDiff, Line, Origin, Repository

Rule = Literal["git-ai", "edit", "moved", "removal", "entire", "commit-id", "commit-message"]

CLOCK_SLACK = 5  # seconds. Git keeps whole seconds, and a tool may record a call just after it began
COMMIT_SLACK = 120  # seconds that a commit's hooks may go on after the tool gave up waiting for them
RECENT = 7 * 86_400  # seconds before a commit. An older edit must match in full, or in a long run
MAX_GAP = 3  # lines between an edit's run and a short line that may still belong to the run
LONG_RUN_LINES = 3
LONG_RUN_LENGTH = 80  # characters, without white space


class Finding(NamedTuple):
    """A conversation, and the rule that names it. `sighting` is the call in it, if that is known."""

    source: Source
    rule: Rule
    sighting: Sighting | None


class Evidence:
    """All that the conversations and the repository say about some files' lines, and about their commits."""

    def __init__(
        self,
        repository: Repository,
        files: list[FileDiff],
        commits: Iterable[Commit],
        use_links: bool,
        progress: Progress | None,
    ) -> None:
        commits = set(commits)
        self.conversations = Conversations(repository)
        self.links = Links(repository, commits if use_links else [])
        self._repository = repository
        self.committer = cache(self._find_committer)
        self._longer_paths = cache(self._find_longer_paths)

        keys = {key for commit in commits for key in _commit_keys(commit)}
        for file in files:
            keys |= _file_keys(file)
        sightings = look_up(keys, self.conversations.all, self.conversations.failures, progress)
        self._sightings = self.conversations.originals(sightings)
        self._places_by_key: dict[int, list[int]] = {}
        for place, sighting in enumerate(self._sightings):
            for key in sighting.event.keys & keys:
                self._places_by_key.setdefault(key, []).append(place)

    def written(self, file: FileDiff) -> dict[int, Finding | None]:
        """Return who wrote each line that a note or an edit accounts for, by the line's number.

        The finding is None for a line that a note gives to a person.
        """
        matched = matches(file.lines, self._edits_with(_file_keys(file)))
        findings: dict[int, Finding | None] = {}
        for line in file.lines:
            if not line.origin:
                continue
            edits = self._ranked(matched.get(line.number, []), line.origin, file)
            if noted := self.links.noted(line.origin):
                source = self.conversations.source_of(noted.link) if noted.link else None
                edit = next((edit.sighting for edit in edits if edit.source == source), None)
                findings[line.number] = Finding(source, "git-ai", edit) if source else None
            elif edits:
                findings[line.number] = edits[0]
        _extend_runs(findings, file.lines)
        _extend_runs(findings, file.lines[::-1])
        return findings

    def removers(self, file: FileDiff, commit: Commit) -> list[Finding]:
        """Return a finding for each line that a commit removed from a file, if a recent edit removed that line."""
        removed = {hash_of(text) for text in map(squeezed, file.removed) if len(text) >= MIN_RUN_LENGTH}
        latest = {}
        for sighting in self._edits_with(path_hashes(file.old_path)[-1:]):
            change = sighting.event.change
            is_recent = commit.authored_at - RECENT <= sighting.event.moment.at <= _deadline(commit)
            if change and is_recent and self._is_to(sighting, file.old_path):
                latest.update(dict.fromkeys(change.removed & removed, sighting))
        return [self._finding(sighting, "removal") for sighting in latest.values()]

    def trailers(self, commit: Commit | None) -> list[Finding]:
        """Return the conversations that a commit's Entire trailers name."""
        committer = self.committer(commit) if commit else None
        findings = []
        for link in self.links.in_trailers(commit):
            source = self.conversations.source_of(link)
            call = committer.sighting if committer and committer.source == source else None
            findings.append(Finding(source, "entire", call))
        return sorted(findings, key=lambda finding: finding.sighting is None)

    def _find_committer(self, commit: Commit) -> Finding | None:
        """Find the command that made a commit. A rebase changes the id, but not the subject or the author's time."""
        by_id, by_subject = _commit_keys(commit)
        for sighting in self._with([by_id]):
            if not sighting.event.change:
                return self._finding(sighting, "commit-id")
        for sighting in reversed(self._with([by_subject])):
            moment = sighting.event.moment
            was_running = moment.at - CLOCK_SLACK <= commit.authored_at <= moment.finished_at + COMMIT_SLACK
            if was_running and not sighting.event.change and not self.conversations.ran_elsewhere(sighting):
                return self._finding(sighting, "commit-message")
        return None

    def _ranked(self, candidates: list[Match], origin: Origin, file: FileDiff) -> list[Finding]:
        """Keep the edits that can have added a line, and put the likeliest first."""
        commit = origin.commit
        linked = {link.id for link in self.links.in_trailers(commit)}
        authored_at = commit.authored_at if commit else time.time()  # so that committing changes no answer
        recent_from = authored_at - RECENT
        ranks = []
        for match in candidates:
            sighting = match.sighting
            at = sighting.event.moment.at
            if at > _deadline(commit):
                continue
            is_same_file = any(self._is_to(sighting, path) for path in {origin.path, file.path, file.old_path})
            is_recent = at >= recent_from
            is_long = match.run_lines >= LONG_RUN_LINES and match.run_length >= LONG_RUN_LENGTH
            if is_long or (is_same_file and (is_recent or match.is_whole_edit)):
                is_original = not self.conversations.is_copied(sighting)
                rank = (is_original, sighting.found.ref.id in linked, is_recent, is_same_file, match.run_length, at)
                ranks.append((rank, self._finding(sighting, "edit" if is_same_file else "moved")))
        ranks.sort(key=lambda pair: pair[0], reverse=True)
        return [finding for _, finding in ranks]

    def _is_to(self, sighting: Sighting, path: str) -> bool:
        """Say whether an edit was to the file at `path`, in any clone or worktree. `docs/a.md` is not `a.md`."""
        change = sighting.event.change
        wanted = path_hashes(path)
        if not change or not ends_with(change.path, wanted):
            return False
        if change.depth == len(wanted):
            return True
        return not any(ends_with(change.path, longer) for longer in self._longer_paths(path))

    def _find_longer_paths(self, path: str) -> list[Hashes]:
        """Return the paths of the other tracked files that end as `path` does."""
        return [path_hashes(other) for other in self._repository.tracked_paths if other.endswith(f"/{path}")]

    def _with(self, keys: Iterable[int]) -> list[Sighting]:
        """Return the events that have any of these keys, oldest first."""
        places = {place for key in keys for place in self._places_by_key.get(key, [])}
        return [self._sightings[place] for place in sorted(places)]

    def _edits_with(self, keys: Iterable[int]) -> list[Sighting]:
        return [one for one in self._with(keys) if one.event.change and not self.conversations.is_elsewhere(one)]

    def _finding(self, sighting: Sighting, rule: Rule) -> Finding:
        return Finding(self.conversations.author_of(sighting), rule, sighting)


def _extend_runs(findings: dict[int, Finding | None], lines: list[Line]) -> None:
    """Give a line with no finding to the edit of the line before it in the same commit, if that edit added both.

    This covers blank lines, and short lines whose run a later commit has broken up.
    """
    previous: dict[tuple[Commit | None, str], tuple[int, Finding | None]] = {}
    for line in lines:
        if not line.origin:
            continue
        commit, path, old_number = line.origin
        if line.number not in findings and (commit, path) in previous:
            previous_number, finding = previous[commit, path]
            is_near = abs(old_number - previous_number) <= MAX_GAP
            if finding and is_near and _may_have_added(finding, squeezed(line.text)):
                findings[line.number] = finding
        if line.number in findings:
            previous[commit, path] = (old_number, findings[line.number])


def _may_have_added(finding: Finding, text: str) -> bool:
    """Say whether a finding's edit added a line. A git-ai note lists all its lines, so it is never extended."""
    change = finding.sighting.event.change if finding.sighting else None
    if not change or finding.rule == "git-ai":
        return False
    return not text or hash_of(text) in change.added


def _deadline(commit: Commit | None) -> float:
    """Return the last time at which an edit can have gone into a commit. An amend keeps the earlier author's time."""
    return max(commit.authored_at, commit.committed_at) + CLOCK_SLACK if commit else math.inf


def _commit_keys(commit: Commit) -> tuple[int, int]:
    return shell.commit_hash(commit.id, commit.subject), shell.subject_hash(commit.subject)


def _file_keys(file: FileDiff) -> set[int]:
    """Return the keys of the edits that may have written a file: the file's names, and its long lines."""
    paths = {file.path, file.old_path} | {line.origin.path for line in file.lines if line.origin}
    texts = [squeezed(line.text) for line in file.lines]
    names = {hash_of(posixpath.basename(path)) for path in paths}
    return names | {hash_of(text) for text in texts if len(text) >= RARE_LENGTH}
