"""Read the links from commits to conversations that other programs recorded: git-ai's notes and Entire's trailers.

Anyone who can push may have written a link, so a link that is not well formed is skipped.
"""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from segue.core.coerce import as_dict, as_text, dicts
from segue.core.jsonl import loads
from segue.history.blame.repository import Commit, Origin, Repository

NOTES_REF = "refs/notes/ai"
CHECKPOINT_BRANCH = "entire/checkpoints/v1"

CHECKPOINT_ID = re.compile(r"[0-9a-f]{12}|[0-9A-Z]{26}")
CONVERSATION_ID = re.compile(r"\w[\w.:-]{0,199}")
NOTE_ENTRY = re.compile(r"  (?P<key>\w+)(?:::\w+)? (?P<ranges>[\d,-]+)")
LINE_RANGE = re.compile(r"(?P<first>\d{1,9})(?:-(?P<last>\d{1,9}))?")
MAX_SESSIONS = 50  # in one checkpoint


class Link(NamedTuple):
    """A conversation, as another program names it. `agent` is that program's name for the tool."""

    agent: str
    id: str


class NoteEntry(NamedTuple):
    """Lines that a note gives to one author. `link` is None if the author is no conversation."""

    link: Link | None
    numbers: range


class Links:
    """The recorded links of some commits."""

    def __init__(self, repository: Repository, commits: Iterable[Commit]) -> None:
        commits = list(commits)
        self._notes = _read_notes(repository, commits)
        self._checkpoints = _read_checkpoints(repository, commits)

    def noted(self, origin: Origin) -> NoteEntry | None:
        """Return what a git-ai note says about a line, if anything."""
        note = self._notes.get(origin.commit.id, {}) if origin.commit else {}
        return next((entry for entry in note.get(origin.path, []) if origin.number in entry.numbers), None)

    def in_trailers(self, commit: Commit | None) -> list[Link]:
        """Return the conversations that a commit's Entire trailers lead to."""
        checkpoints = commit.checkpoints if commit else ()
        return [link for checkpoint in checkpoints for link in self._checkpoints.get(checkpoint, [])]


def _read_notes(repository: Repository, commits: list[Commit]) -> dict[str, dict[str, list[NoteEntry]]]:
    """Return the notes of these commits, by commit and then by path."""
    if not commits:
        return {}
    wanted = {commit.id for commit in commits}
    blobs = {}
    for row in repository.git("notes", f"--ref={NOTES_REF}", "list").splitlines():
        blob, commit_id = row.split()
        if commit_id in wanted:
            blobs[commit_id] = blob
    notes = repository.objects(list(blobs.values()))
    return {commit_id: _parse_note(note or b"") for commit_id, note in zip(blobs, notes, strict=True)}


def _parse_note(note: bytes) -> dict[str, list[NoteEntry]]:
    """Read a note: paths with their authors' lines, then `---`, then JSON that says who each author is."""
    text = note.decode(errors="replace").replace("\r\n", "\n")
    listing, _, metadata_text = text.partition("\n---\n")
    metadata = as_dict(loads(metadata_text))
    authors = as_dict(metadata.get("prompts")) | as_dict(metadata.get("sessions"))

    entries: dict[str, list[NoteEntry]] = {}
    path = ""
    for row in listing.split("\n"):
        entry = NOTE_ENTRY.fullmatch(row)
        if not entry:
            path = row.strip('"')
            continue
        agent = as_dict(as_dict(authors.get(entry["key"])).get("agent_id"))
        link = _link(agent.get("tool"), agent.get("id"))
        is_person = entry["key"].startswith("h_")
        if not link and not is_person:
            continue
        for span in LINE_RANGE.finditer(entry["ranges"]):
            numbers = range(int(span["first"]), int(span["last"] or span["first"]) + 1)
            entries.setdefault(path, []).append(NoteEntry(link, numbers))
    return entries


def _read_checkpoints(repository: Repository, commits: list[Commit]) -> dict[str, list[Link]]:
    """Return the conversations in each checkpoint that these commits name."""
    ids = {checkpoint for commit in commits for checkpoint in commit.checkpoints if CHECKPOINT_ID.fullmatch(checkpoint)}
    if not ids:
        return {}
    patterns = (f"refs/heads/{CHECKPOINT_BRANCH}", f"refs/remotes/*/{CHECKPOINT_BRANCH}")
    branches = repository.git("for-each-ref", "--format=%(objectname)", *patterns).split()

    # A checkpoint has a ref of its own, or else a folder on the branch.
    folders = {}
    for checkpoint in sorted(ids):
        folders[f"refs/entire/checkpoints/{checkpoint[-2:]}/{checkpoint}:"] = checkpoint
        for branch in branches:
            folders[f"{branch}:{checkpoint[:2]}/{checkpoint[2:]}/"] = checkpoint

    # Each conversation has a numbered folder.
    sessions = {}
    for folder, summary in zip(folders, _metadata(repository, folders), strict=True):
        count = min(len(dicts(summary.get("sessions"))), MAX_SESSIONS)
        sessions.update({f"{folder}{number}/": folders[folder] for number in range(count)})

    links: dict[str, list[Link]] = {}
    for checkpoint, session in zip(sessions.values(), _metadata(repository, sessions), strict=True):
        link = _link(session.get("agent"), session.get("session_id"))
        known = links.setdefault(checkpoint, [])
        if link and link not in known:
            known.append(link)
    return links


def _metadata(repository: Repository, folders: Iterable[str]) -> list[dict[str, Any]]:
    """Read the `metadata.json` in each folder. A missing or damaged file counts as empty."""
    contents = repository.objects([f"{folder}metadata.json" for folder in folders])
    return [as_dict(loads(content)) if content else {} for content in contents]


def _link(agent: object, conversation_id: object) -> Link | None:
    if not CONVERSATION_ID.fullmatch(as_text(conversation_id)):
        return None
    return Link(as_text(agent), as_text(conversation_id))
