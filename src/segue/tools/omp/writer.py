"""Write a copy that Oh My Pi can list, draw and resume. It is Pi's file, with the title in the header."""

import os
import re
import shutil
import tempfile
from pathlib import Path

from segue.core.files import write_new
from segue.core.jsonl import encode_lines
from segue.tools.omp.store import OmpStore
from segue.tools.pi.writer import PiWriter, file_name, header, message_entries, workspace_folder
from segue.tools.store import Ref
from segue.tools.writer import Draft, Writer


class OmpWriter(Writer):
    """Adds copies to Oh My Pi's store, and deletes them."""

    # Its edits name lines by a hash of the file, which no other tool's edit can be translated into.
    limits = PiWriter.limits._replace(dialect=PiWriter.limits.dialect._replace(edit=None))
    store: OmpStore

    def write(self, draft: Draft) -> list[str]:
        """Write the copy in its workspace's folder."""
        titled_header = header(draft) | {"title": draft.title, "titleSource": "user"}
        entries = [titled_header, *message_entries(draft, first_parent=None)]
        folder = self.store.data_folder / "sessions" / _folder_name(draft.workspace)
        write_new(folder / file_name(draft), encode_lines(entries))
        return []

    def delete(self, ref: Ref) -> None:
        """Remove the conversation's file, and the folder of its sub-agents and long outputs."""
        path = Path(ref.path)
        path.unlink()
        shutil.rmtree(path.with_suffix(""), ignore_errors=True)


def _folder_name(workspace: str) -> str:
    """Return the name of a workspace's folder: `-app` for `~/app`, `-tmp-app` for `/tmp/app`, or else Pi's name."""
    for prefix, base in (("", Path.home()), ("-tmp", tempfile.gettempdir())):
        real_base = os.path.realpath(base)
        if Path(workspace).is_relative_to(real_base):
            names = Path(workspace).relative_to(real_base).parts
            return re.sub(r"[\\:]", "-", "-".join([prefix, *names])) or "-"
    return workspace_folder(workspace)


WRITER = OmpWriter
