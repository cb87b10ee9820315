"""Where each record hangs in the tree, in which ids need not be unique."""

from segue.core.coerce import as_text
from segue.tools.chain import Link
from segue.tools.codebuddy.records import BOOKKEEPING, REWIND, SAID, Record
from segue.tools.reader import Reading


class Links:
    """The records of one reply may share an id. A parent is then the last record that had it."""

    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self.latest: dict[str, str] = {}
        self.last_id = self.last_key = ""
        self.has_parents = False

    def link_of(self, record: Record) -> Link | None:
        own, named = as_text(record.id), as_text(record.parent_id) or as_text(record.logical_parent_id)
        parent = self.latest.get(named, named)
        if record.type not in SAID and record.type != REWIND:
            if as_text(record.type) not in BOOKKEEPING:
                self.reading.pass_over(record.type)
            if own:  # a chain may pass through it
                self.latest.setdefault(own, parent or self.last_key)
            return None
        key = own and f"{own} {record.type} {record.call_id} {record.timestamp}"
        self.has_parents |= bool(named)
        is_sibling = bool(own) and own == self.last_id
        if own:
            self.latest[own] = key
        self.last_id, self.last_key = own, key
        if is_sibling:
            return Link(key, "")
        return Link(key, parent or (None if not named and self._starts_afresh(record) else ""))

    def _starts_afresh(self, record: Record) -> bool:
        """With no parent, a rewind or a prompt undoes all before it, unless the file names no parents at all."""
        is_prompt = record.role == "user" and bool(record.id) and not record.is_summary()
        return record.type == REWIND or (is_prompt and self.has_parents)
