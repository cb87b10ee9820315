"""Work out each record's place in the tree, although CodeBuddy's ids are not unique.

The records of one reply may share an id. So each record gets a unique key, and a `parentId` is taken to mean the
last record that had that id.
"""

from segue.core.coerce import as_text
from segue.tools.chain import Link
from segue.tools.codebuddy.records import BOOKKEEPING_TYPES, CONTENT_TYPES, REWIND, Record
from segue.tools.reader import Reading

PREVIOUS_RECORD = ""  # as a link's parent: whichever record comes before it in the file


class Links:
    """Gives each record its link. It must see the records in the file's order."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._key_by_id: dict[str, str] = {}
        self._last_id = ""
        self._last_key = ""
        self._file_has_parents = False

    def link_of(self, record: Record) -> Link | None:
        """Return the next record's link, or None if the record is not part of the conversation."""
        record_id = as_text(record.id)
        parent_id = as_text(record.parent_id) or as_text(record.logical_parent_id)
        parent_key = self._key_by_id.get(parent_id, parent_id)
        if record.type not in CONTENT_TYPES and record.type != REWIND:
            if as_text(record.type) not in BOOKKEEPING_TYPES:
                self._reading.pass_over(record.type)
            if record_id:  # a later record may name this one as its parent, and then joins the record above
                self._key_by_id.setdefault(record_id, parent_key or self._last_key)
            return None

        key = ""
        if record_id:
            key = f"{record_id} {record.type} {record.call_id} {record.timestamp}"
            self._key_by_id[record_id] = key
        continues_reply = bool(record_id) and record_id == self._last_id
        self._last_id = record_id
        self._last_key = key
        if parent_id:
            self._file_has_parents = True

        if continues_reply:
            return Link(key, PREVIOUS_RECORD)
        if not parent_id and self._is_new_root(record):
            return Link(key, None)
        return Link(key, parent_key or PREVIOUS_RECORD)

    def _is_new_root(self, record: Record) -> bool:
        """Say whether a record that names no parent undoes everything before it.

        A rewind always does. A prompt does too, unless the file names no parents at all.
        """
        is_prompt = record.role == "user" and bool(record.id) and not record.is_summary()
        return record.type == REWIND or (is_prompt and self._file_has_parents)
