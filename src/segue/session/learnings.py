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
START, CONFIRMED, CONTRADICTED, DOUBTFUL = 0.5, 0.15, -0.2, 0.3
DAYS, MAX_DAYS, MAX_KEPT, MAX_FILES = 30, 3650, 500, 20
LONGEST = {"type": 40, "subject": 200, "insight": 1000, "evidence": 1000, "file": 200}
COMMON = frozenset(
    "about add after all also always and any are before but can change code does each every file fix for from has have "
    "how into its make more must need never new not only other our out run same should src than that the their them "
    "then there they this use used was were what when where which while will with without work you your".split()
)


class Learning(NamedTuple):
    """It expires `days` after it was last added or confirmed."""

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
    """Keep a learning, with secrets redacted. The same type and subject again confirms it, with the new insight."""
    workcopy = WorkCopy.at(cwd)
    type, subject = re.sub("[ _]", "-", _tidy("type", type).lower()), _tidy("subject", subject)
    insight, evidence = _tidy("insight", insight), _tidy("evidence", evidence) if evidence else None
    if days is not None and not 0 < days <= MAX_DAYS:
        raise SegueError("usage", f"A learning lasts from 1 to {MAX_DAYS} days.", "Give a number in that range.")
    if len(files := [files] if isinstance(files, str) else files) > MAX_FILES:
        raise SegueError("usage", f"A learning names at most {MAX_FILES} files.", "Name a folder, or use *.")
    patterns = [_pattern(each, workcopy.root, Path(os.path.expanduser(cwd or ".")).resolve()) for each in files]
    id = hashlib.sha256(f"{type}\n{subject.casefold()}".encode()).hexdigest()[:8]
    new = Learning(id, type, subject, insight, evidence, patterns, START, days or DAYS, datetime.now(UTC))
    with _writing(workcopy) as database:
        if old := next((each for each in _alive(database) if each.id == id), None):
            new = new._replace(evidence=evidence or old.evidence, files=patterns or old.files, days=days or old.days)
            new = _moved(new._replace(confidence=old.confidence), CONFIRMED)
        return _save(database, _renewed(new))


def learn_confirm(id: str, *, cwd: Folder = None) -> Learning:
    """It held: it gains confidence, and its time starts again."""
    with _writing(WorkCopy.at(cwd)) as database:
        return _save(database, _renewed(_moved(_named(database, id), CONFIRMED)))


def learn_contradict(id: str, *, cwd: Folder = None) -> Learning:
    """It did not hold: it loses confidence, and with none left it is forgotten."""
    with _writing(WorkCopy.at(cwd)) as database:
        return _save(database, _moved(_named(database, id), CONTRADICTED))


def learn_list(*, cwd: Folder = None) -> list[Learning]:
    """All that have not expired: the surest first, then the most lately confirmed."""
    return _read(WorkCopy.at(cwd))


def best(workcopy: WorkCopy, limit: int) -> list[Learning]:
    return [each for each in _read(workcopy) if each.confidence > DOUBTFUL][:limit]


def relevant(workcopy: WorkCopy, prompt: str, scope: Sequence[str], limit: int = 5) -> list[Learning]:
    """Those that bear on a task, the closest first."""
    words = _telling(" ".join([prompt, *scope]))
    scored = [(_closeness(each, words, scope), each) for each in best(workcopy, MAX_KEPT)]
    return [each for score, each in sorted(scored, key=lambda pair: -pair[0]) if score][:limit]


def _closeness(learning: Learning, words: set[str], scope: Sequence[str]) -> int:
    subject, patterns = learning.subject, learning.files
    if " " not in subject and re.search(r"[/.]", subject):
        patterns = [*patterns, subject if "." in os.path.basename(subject) else f"{subject}/"]
    met = {theirs for theirs in scope for own in patterns if overlap(own, theirs)}
    by_files = 4 if met.difference(EVERYTHING) else bool(met)  # that a task may write anywhere says little
    by_words = bool(words & _telling(subject)) or len(words & _telling(learning.insight)) > 1
    return by_files + 3 * by_words + 2 * (learning.type == "convention")


def _telling(text: str) -> set[str]:
    text = re.sub(r"\.[a-z]{1,5}\b", " ", text.lower())  # a file's extension tells nothing
    return {word.removesuffix("s") for word in re.findall(r"[^\W_]{3,}", text) if word not in COMMON} - COMMON


def _tidy(name: str, text: str) -> str:
    if len(text) > LONGEST[name] or not (text := one_line(well_formed(text))):
        raise SegueError("usage", f"A learning's {name} has 1 to {LONGEST[name]:,} characters.", "Reword it.")
    return Redactor(os.environ).text(text)


def _pattern(typed: str, root: Path, folder: Path) -> str:
    text = _tidy("file", typed).replace("\\", "/")
    if (path := os.path.relpath(folder / text, root)).split("/")[0] == "..":
        raise SegueError("usage", f"{typed} is outside the repository.", "Give a path within it.")
    return f"{path}/" if text.endswith("/") or os.path.isdir(root / path) else path


def _moved(learning: Learning, step: float) -> Learning:
    return learning._replace(confidence=min(max(round(learning.confidence + step, 2), 0.0), 1.0))


def _renewed(learning: Learning) -> Learning:
    return learning._replace(expires_at=datetime.fromtimestamp(time.time(), UTC) + timedelta(learning.days))


def _named(database: sqlite3.Connection, id: str) -> Learning:
    known = {each.id: each for each in _alive(database)}
    return known[full_id(id, list(known), "learning", "segue learn list")]


def _read(workcopy: WorkCopy) -> list[Learning]:
    with records.shared(workcopy, "learnings.db", SCHEMA, VERSION) as database:
        return _alive(database)


def _writing(workcopy: WorkCopy) -> AbstractContextManager[sqlite3.Connection]:
    if Bounds.current():  # it would be writing other builders' prompts
        raise SegueError("role_ineligible", "A builder may not change learnings.", "Put it in your last message.")
    return records.shared(workcopy, "learnings.db", SCHEMA, VERSION, write=True)


def _alive(database: sqlite3.Connection) -> list[Learning]:
    rows = database.execute(f"SELECT * FROM learnings WHERE {ALIVE} {BEST_FIRST}", {"now": time.time()})
    return [
        Learning._make([*texts, json.loads(files), confidence, days, datetime.fromtimestamp(expires, UTC)])
        for *texts, files, confidence, days, expires in rows
    ]


def _save(database: sqlite3.Connection, learning: Learning) -> Learning:
    """The dead go, and the weakest if room is needed."""
    others = f"SELECT id FROM learnings WHERE id != :id AND {ALIVE} {BEST_FIRST} LIMIT {MAX_KEPT - 1}"
    database.execute(f"DELETE FROM learnings WHERE id NOT IN ({others})", {"id": learning.id, "now": time.time()})
    if learning.confidence:
        row = (*learning[:5], json.dumps(learning.files), *learning[6:8], learning.expires_at.timestamp())
        database.execute("INSERT INTO learnings VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
    return learning
