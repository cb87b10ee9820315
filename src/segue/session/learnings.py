"""What was learnt about a repository, shared by its worktrees and told to later builders."""

import hashlib
import json
import os
import re
import sqlite3
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from segue.conversation.secrets import Redactor
from segue.core import records
from segue.core.coerce import well_formed
from segue.core.errors import SegueError
from segue.core.ids import full_id
from segue.core.terminal import one_line
from segue.core.workcopy import WorkCopy
from segue.guard.scope import EVERYTHING, Bounds, overlap
from segue.session.lease import Folder

VERSION = 1
SCHEMA = "CREATE TABLE learnings (id PRIMARY KEY, type, subject, insight, evidence, files, confidence, days, expires)"
ALIVE = "confidence > 0 AND expires > :now"
BEST_FIRST = "ORDER BY confidence DESC, expires - days * 86400 DESC"
TYPES = ("convention", "fragile-file", "recurring-issue", "proven-pattern", "anti-pattern", "effective-sizing")

# Confidence runs from 0 to 1.
START = 0.5
CONFIRMED = 0.15
CONTRADICTED = -0.2
DOUBTFUL = 0.3  # at this or less, a learning is told to nobody

# What makes a learning relevant to a task
POINTS_FOR_FILES = 4
POINTS_FOR_WORDS = 3
POINTS_FOR_CONVENTION = 2
POINTS_FOR_OPEN_SCOPE = 1  # that a task may write anywhere says little

DAYS = 30
MAX_DAYS = 3650
MAX_KEPT = 500
MAX_FILES = 20
LONGEST = {"type": 40, "subject": 200, "insight": 1000, "evidence": 1000, "file": 200}
COMMON = frozenset(
    "about add after all also always and any are before but can change code does each every file fix for from has have "
    "how into its make more must need never new not only other our out run same should src than that the their them "
    "then there they this use used was were what when where which while will with without work you your".split()
)


class Learning(NamedTuple):
    """One thing that later builders should know. It expires `days` after it was last added or confirmed."""

    id: str
    type: str
    subject: str
    insight: str
    evidence: str | None
    files: list[str]
    confidence: float
    days: int
    expires_at: datetime

    def text(self) -> str:
        """Return the learning as a line of a prompt."""
        return f"{self.subject} ({self.type}): {self.insight}"


def learn_add(
    type: str,
    subject: str,
    insight: str,
    *,
    evidence: str | None = None,
    files: Sequence[str] = (),
    days: int | None = None,
    cwd: Folder = None,
) -> Learning:
    """Save a learning, with secrets redacted. Adding a type and subject again confirms it, with the new insight."""
    workcopy = WorkCopy.at(cwd)
    type = re.sub("[ _]", "-", _tidy("type", type).lower())
    subject = _tidy("subject", subject)
    insight = _tidy("insight", insight)
    evidence = _tidy("evidence", evidence) if evidence else None
    if days is not None and not 0 < days <= MAX_DAYS:
        raise SegueError("usage", f"A learning lasts from 1 to {MAX_DAYS} days.", "Give a number in that range.")
    if isinstance(files, str):
        files = [files]
    if len(files) > MAX_FILES:
        raise SegueError("usage", f"A learning names at most {MAX_FILES} files.", "Name a folder, or use *.")
    folder = Path(os.path.expanduser(cwd or ".")).resolve()
    patterns = [_pattern(file, workcopy.root, folder) for file in files]

    id = hashlib.sha256(f"{type}\n{subject.casefold()}".encode()).hexdigest()[:8]
    new = Learning(
        id=id,
        type=type,
        subject=subject,
        insight=insight,
        evidence=evidence,
        files=patterns,
        confidence=START,
        days=days or DAYS,
        expires_at=datetime.now(UTC),
    )
    with _writing(workcopy) as database:
        old = next((learning for learning in _alive(database) if learning.id == id), None)
        if old:
            new = new._replace(evidence=evidence or old.evidence, files=patterns or old.files, days=days or old.days)
            new = _adjusted(new._replace(confidence=old.confidence), CONFIRMED)
        return _save(database, _renewed(new))


def learn_confirm(id: str, *, cwd: Folder = None) -> Learning:
    """Record that a learning held. It gains confidence, and its lifetime starts again."""
    with _writing(WorkCopy.at(cwd)) as database:
        return _save(database, _renewed(_adjusted(_named(database, id), CONFIRMED)))


def learn_contradict(id: str, *, cwd: Folder = None) -> Learning:
    """Record that a learning did not hold. It loses confidence, and is forgotten when none is left."""
    with _writing(WorkCopy.at(cwd)) as database:
        return _save(database, _adjusted(_named(database, id), CONTRADICTED))


def learn_list(*, cwd: Folder = None) -> list[Learning]:
    """Return every unexpired learning: the highest confidence first, then the most recently confirmed."""
    return _read(WorkCopy.at(cwd))


def best(workcopy: WorkCopy, limit: int) -> list[Learning]:
    """Return the learnings with the highest confidence, leaving out the doubtful ones."""
    return [learning for learning in _read(workcopy) if learning.confidence > DOUBTFUL][:limit]


def relevant(workcopy: WorkCopy, prompt: str, scope: Sequence[str], limit: int = 5) -> list[Learning]:
    """Return the learnings that are relevant to a task, the closest first."""
    words = _keywords(" ".join([prompt, *scope]))
    learnings = best(workcopy, MAX_KEPT)
    scores = {learning.id: _closeness(learning, words, scope) for learning in learnings}
    related = [learning for learning in learnings if scores[learning.id]]
    related.sort(key=lambda learning: scores[learning.id], reverse=True)
    return related[:limit]


def _closeness(learning: Learning, words: set[str], scope: Sequence[str]) -> int:
    """Score how relevant a learning is to a task with these keywords and this scope. 0 means not at all."""
    subject = learning.subject
    patterns = list(learning.files)
    subject_is_path = " " not in subject and re.search(r"[/.]", subject)
    if subject_is_path:
        patterns.append(subject if "." in os.path.basename(subject) else f"{subject}/")
    overlapping = {part for part in scope if any(overlap(pattern, part) for pattern in patterns)}

    score = 0
    if overlapping.difference(EVERYTHING):
        score += POINTS_FOR_FILES
    elif overlapping:
        score += POINTS_FOR_OPEN_SCOPE
    if words & _keywords(subject) or len(words & _keywords(learning.insight)) > 1:
        score += POINTS_FOR_WORDS
    if learning.type == "convention":
        score += POINTS_FOR_CONVENTION
    return score


def _keywords(text: str) -> set[str]:
    """Return a text's distinctive words, in lower case and without a plural s."""
    text = re.sub(r"\.[a-z]{1,5}\b", " ", text.lower())  # a file's extension tells nothing
    return {word.removesuffix("s") for word in re.findall(r"[^\W_]{3,}", text) if word not in COMMON} - COMMON


def _tidy(name: str, text: str) -> str:
    """Return a field's text on one line, with secrets redacted. Raises `usage` if it is empty or too long."""
    line = one_line(well_formed(text)) if len(text) <= LONGEST[name] else ""
    if not line:
        raise SegueError("usage", f"A learning's {name} has 1 to {LONGEST[name]:,} characters.", "Reword it.")
    return Redactor(os.environ).text(line)


def _pattern(typed: str, root: Path, folder: Path) -> str:
    text = _tidy("file", typed).replace("\\", "/")
    path = os.path.relpath(folder / text, root)
    if path.split("/")[0] == "..":
        raise SegueError("usage", f"{typed} is outside the repository.", "Give a path within it.")
    return f"{path}/" if text.endswith("/") or os.path.isdir(root / path) else path


def _adjusted(learning: Learning, step: float) -> Learning:
    """Add `step` to the confidence, keeping it from 0 to 1."""
    return learning._replace(confidence=min(max(round(learning.confidence + step, 2), 0.0), 1.0))


def _renewed(learning: Learning) -> Learning:
    return learning._replace(expires_at=datetime.fromtimestamp(time.time(), UTC) + timedelta(learning.days))


def _named(database: sqlite3.Connection, id: str) -> Learning:
    known = {learning.id: learning for learning in _alive(database)}
    return known[full_id(id, list(known), "learning", "segue learn list")]


def _read(workcopy: WorkCopy) -> list[Learning]:
    with records.shared(workcopy, "learnings.db", SCHEMA, VERSION) as database:
        return _alive(database)


def _writing(workcopy: WorkCopy) -> AbstractContextManager[sqlite3.Connection]:
    if Bounds.current():  # it would be writing other builders' prompts
        raise SegueError("role_ineligible", "A builder may not change learnings.", "Put it in your last message.")
    return records.shared(workcopy, "learnings.db", SCHEMA, VERSION, write=True)


def _alive(database: sqlite3.Connection) -> list[Learning]:
    """Load the learnings that are neither expired nor out of confidence, best first."""
    rows = database.execute(f"SELECT * FROM learnings WHERE {ALIVE} {BEST_FIRST}", {"now": time.time()})
    return [
        Learning._make([*texts, json.loads(files), confidence, days, datetime.fromtimestamp(expires, UTC)])
        for *texts, files, confidence, days, expires in rows
    ]


def _save(database: sqlite3.Connection, learning: Learning) -> Learning:
    """Store a learning. Expired learnings are deleted, and so is the weakest if room is needed."""
    others = f"SELECT id FROM learnings WHERE id != :id AND {ALIVE} {BEST_FIRST} LIMIT {MAX_KEPT - 1}"
    database.execute(f"DELETE FROM learnings WHERE id NOT IN ({others})", {"id": learning.id, "now": time.time()})
    if learning.confidence:
        row = (
            learning.id,
            learning.type,
            learning.subject,
            learning.insight,
            learning.evidence,
            json.dumps(learning.files),
            learning.confidence,
            learning.days,
            learning.expires_at.timestamp(),
        )
        database.execute("INSERT INTO learnings VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
    return learning
