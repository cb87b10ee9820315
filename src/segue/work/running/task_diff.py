"""Show what one task of a run has changed."""

import os
import re

from segue.conversation.redact_lines import redact_lines
from segue.conversation.secrets import Redactor
from segue.core.coerce import well_formed
from segue.core.errors import SegueError
from segue.core.workcopy import WorkCopy
from segue.history.blame.repository import Repository
from segue.session.lease import Folder
from segue.work.running import state

# The user's settings must not change the form of the patch, or start a program.
DIFF_OPTIONS = ("-p", "-r", "-M", "--no-ext-diff", "--no-textconv", "--no-color", "--no-prefix", "--full-index")
VERSIONS = re.compile(r"^index (?P<old>[0-9a-f]+)\.\.(?P<new>[0-9a-f]+)", re.MULTILINE)
HUNK_HEADER = re.compile(r"@@ -(?P<old>\d+)\S* \+(?P<new>\d+)\S* @@")
SUBMODULE_MODE = re.compile(r" 160000$", re.MULTILINE)
FILE_START = re.compile(r"^(?=diff --git )", re.MULTILINE)


def task_diff(run_id: str, task_id: str, *, cwd: Folder = None) -> str:
    """Return a task's committed changes as a redacted patch. The patch is empty before the task's first commit."""
    workcopy = WorkCopy.at(cwd).owner()
    run = state.find(workcopy, run_id)
    progress = next((each for each in run.tasks if each.task.id == task_id), None)
    if not progress:
        raise SegueError("not_found", f"{run.id} has no task {task_id}.", "Run segue runs show to see its tasks.")
    if not progress.base or not progress.head:
        return ""
    repository = Repository(workcopy.root)
    # With the setting that is turned off here, an empty unchanged line would lose the space that marks it.
    command = ("-c", "diff.suppressBlankEmpty=false", "diff-tree")
    patch = repository.git(*command, *DIFF_OPTIONS, "--end-of-options", progress.base, progress.head)

    redactor = Redactor(os.environ)
    sections = FILE_START.split(well_formed(patch))
    return "".join(_redacted_section(section, repository, redactor) for section in sections)


def _redacted_section(section: str, repository: Repository, redactor: Redactor) -> str:
    """Redact one file's part of a patch.

    A hunk may hold only the middle of a secret, which no rule would recognise. So both versions of the file are
    redacted whole, and each line of the patch is taken from those.
    """
    header, marker, hunks = section.partition("\n@@")
    versions = VERSIONS.search(header)
    if not marker or not versions:  # a rename, a new mode or a binary file
        return redactor.text(section)
    if SUBMODULE_MODE.search(header):  # its lines are commit ids, and are in no file
        return redactor.text(section)
    old_file, new_file = repository.objects([versions["old"], versions["new"]])
    old_lines = _redacted_lines_of(old_file, redactor)
    new_lines = _redacted_lines_of(new_file, redactor)

    rows = [redactor.text(header)]
    old_number = 0
    new_number = 0
    for row in f"@@{hunks}".split("\n"):
        if hunk := HUNK_HEADER.match(row):
            rows.append(hunk[0])  # git follows this with a shortened line of the file, which may have half a secret
            old_number = int(hunk["old"])
            new_number = int(hunk["new"])
        elif row.startswith("-"):
            rows.append("-" + old_lines.get(old_number, ""))
            old_number += 1
        elif row.startswith("+"):
            rows.append("+" + new_lines.get(new_number, ""))
            new_number += 1
        elif row.startswith(" "):
            rows.append(" " + _safer_of(old_lines.get(old_number, ""), new_lines.get(new_number, ""), row[1:]))
            old_number += 1
            new_number += 1
        else:  # git's remark about a missing line break, or the section's end
            rows.append(row)
    return "\n".join(rows)


def _redacted_lines_of(file: bytes | None, redactor: Redactor) -> dict[int, str]:
    """Return a file's redacted lines by their numbers. `file` is None if this side of the patch has no file."""
    text = (file or b"").decode(errors="replace")
    return dict(enumerate(redact_lines(text.split("\n"), redactor), start=1))


def _safer_of(old_line: str, new_line: str, original: str) -> str:
    """Choose how to show an unchanged line, which may be part of a secret in only one version of the file."""
    return old_line if new_line == original else new_line
