"""Write a conversation into another tool's store, once."""

import hashlib
import json
import os
import shlex
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress

import msgspec

from segue.conversation.fidelity import Fidelity, Ledger
from segue.conversation.marks import unmark
from segue.conversation.model import Message, is_prompt
from segue.conversation.overview import Overview, Source
from segue.conversation.paths import with_paths_moved
from segue.conversation.prepare import Origin, prepare
from segue.conversation.private import Withholder
from segue.conversation.redact import redact_message, redact_part
from segue.conversation.secrets import Redactor
from segue.core.errors import SegueError, cause
from segue.core.locks import locked
from segue.core.paths import real_workspace, state_dir, workspace_key
from segue.history import lineage
from segue.history.reading import Digest, digest_of, messages, overview
from segue.history.resuming import resume_command
from segue.history.stores import Found, find
from segue.tools.reader import Reading
from segue.tools.registry import tool_named
from segue.tools.store import Ref
from segue.tools.tool import Tool
from segue.tools.writer import Draft

LOCK_SECONDS = 10


class Copy(msgspec.Struct, frozen=True):
    """`stale` says that the source has changed since a reused copy was made. Run `resume_command` in `workspace`."""

    tool: str
    id: str
    workspace: str
    reused: bool
    stale: bool
    resume_command: str | None
    fidelity: Fidelity
    source: Source
    title: str
    dry_run: bool = False
    warnings: list[str] = []


class Options(msgspec.Struct, frozen=True):
    """`withhold_private` takes private text out even if its marks allow the target, as `scrub` does."""

    cwd: str | os.PathLike[str] | None = None
    scrub: bool = False
    dry_run: bool = False
    refresh: bool = False
    withhold_private: bool = False


def copy(
    id: str,
    to: str,
    *,
    tool: str | None = None,
    cwd: str | os.PathLike[str] | None = None,
    scrub: bool = False,
    dry_run: bool = False,
    refresh: bool = False,
) -> Copy:
    """Copy a conversation (of `tool`, if given) into the tool `to`, for its own workspace or for `cwd`."""
    target = writable(to)
    return copy_found(find(id, tool), target, Options(cwd, scrub, dry_run, refresh))


def writable(name: str) -> Tool:
    """Refuses a target before any work is done for it."""
    target = tool_named(name)
    writer = target.writer
    target.require_installed()
    writer.check()
    return target


def copy_found(source: Found, target: Tool, options: Options) -> Copy:
    job = _Job(source, target, options)
    with nullcontext() if options.dry_run else copy_lock(target, job.family):
        existing = job.existing()
        if existing and not (existing.stale and options.refresh):
            return existing
        return job.write(beside=existing)


@contextmanager
def copy_lock(target: Tool, family: str) -> Iterator[None]:
    """Guards the check, the write and the undo. What fails under it is a `write_failed`."""
    busy = SegueError("copy_busy", "Another command is at work on this copy.", "Run again when it has finished.")
    try:
        with locked(state_dir() / "locks" / f"copy-{family}.lock", LOCK_SECONDS, busy):
            yield
    except SegueError:
        raise
    except Exception as error:
        hint = "Check the disk's space and permissions. An agent's sandbox forbids it: run this in your own terminal."
        raise SegueError("write_failed", f"Cannot write to {target.label}: {cause(error)}", hint) from error


def has_gained_turns(copy: Found, record: lineage.Record) -> bool:
    """True also if the copy cannot be read, since nobody can then tell."""
    try:
        if record.digest:
            return digest_of(messages(copy, Reading())) != record.digest
        return sum(map(is_prompt, messages(copy, Reading()))) > record.prompts
    except SegueError:
        return True


class _Job:
    def __init__(self, source: Found, target: Tool, options: Options) -> None:
        self.source, self.target, self.options = source, target, options
        self.redactor = Redactor(os.environ) if options.scrub else None
        self.about = overview(source, self.redactor)
        self.shown_title = overview(source, Redactor(os.environ)).title
        cwd = None if options.cwd is None else real_workspace(options.cwd)
        self.move = source.tool.reader.move(source.ref, cwd)
        self.workspace = self.move.workspace if self.move else cwd or _own_workspace(self.about)
        key = [source.ref.tool, source.ref.id, target.name, workspace_key(self.workspace), options.scrub]
        if options.withhold_private and not options.scrub:  # or a copy that has the text would be reused
            key.append("withheld")
        self.family = hashlib.sha256(json.dumps(key).encode()).hexdigest()

    def existing(self) -> Copy | None:
        """The newest copy of the source as it is now, else the newest of all."""
        copies = [(record, ref) for record in lineage.of_family(self.family) if (ref := self._finished(record))]
        if not copies:  # the lineage may be lost, but never the first id
            first = None if lineage.of_copy(self.target.name, self._id()) else self.target.writer.locate(self._id())
            return first and self._result(first, Fidelity(), reused=True, stale=True)
        record, ref = copies[0]
        stale = record.source_stamp != self.source.ref.stamp
        if stale:
            digest = digest_of(messages(self.source, Reading()))
            record, ref = next((each for each in copies if each[0].source_digest == digest), copies[0])
            stale = record.source_digest != digest
        return self._result(ref, msgspec.json.decode(record.fidelity or "{}", type=Fidelity), reused=True, stale=stale)

    def write(self, beside: Copy | None) -> Copy:
        self.target.writer.check_workspace(self.workspace)
        ledger, digest, reading = Ledger(), Digest(), Reading()
        draft = self._draft(ledger, digest, reading)
        draft = draft._replace(id=self._id(digest.value() if beside else ""))
        warnings = [f"Passed over in the source: {why} ({count})." for why, count in reading.skipped.items()]
        if beside:
            warnings.append(f"The earlier copy {beside.id} is left as it is, with any turns that it has gained.")
        if self.options.dry_run:
            return self._result(Ref(self.target.name, draft.id, "", "", 0), ledger.fidelity(), warnings=warnings)
        if there := self.target.writer.locate(draft.id):
            return self._result(there, ledger.fidelity(), reused=True)
        ref = self.source.ref
        prompts = sum(is_prompt(unmark(message)) for message in draft.messages)
        record = lineage.Record(
            self.target.name, draft.id, self.family, ref.tool, ref.id, ref.stamp, digest.value(), prompts
        )
        written = self._write_or_undo(draft, record, ledger, warnings)
        return self._result(written, ledger.fidelity(), warnings=warnings)

    def _draft(self, ledger: Ledger, digest: Digest, reading: Reading) -> Draft:
        reader = None if self.options.scrub or self.options.withhold_private else self.target.name
        stream = _without_private(digest.watch(messages(self.source, reading)), Withholder(reader), ledger)
        if self.move:
            stream = with_paths_moved(stream, self.move.old, self.move.new)
        if redactor := self.redactor:  # before fitting, which could cut a secret so that it is not recognised
            stream = (redact_message(message, redactor) for message in stream)
        limits = self.target.writer.limits
        show = shlex.join(["segue", "show", self.about.id, "--tool", self.about.tool])
        origin = Origin((not self.move and self.about.workspace) or self.workspace, self.about.started_at, show)
        prepared = prepare(stream, limits._replace(window=self.target.window or limits.window), origin, ledger)
        if not prepared:
            raise SegueError("unreadable", f"The conversation {self.about.id} has no messages.", "Choose another.")
        return Draft("", self.about.title, self.workspace, prepared)

    def _write_or_undo(self, draft: Draft, record: lineage.Record, ledger: Ledger, warnings: list[str]) -> Ref:
        lineage.save(record)  # first, so that even a copy cut off by a kill is known as one
        is_written = False
        try:
            warnings += self.target.writer.write(draft)
            is_written = True
            if not (ref := self.target.writer.locate(draft.id)):
                raise OSError("the copy is not in its store afterwards")
            written = list(messages(Found(self.target, ref), Reading()))
            ledger.compare(draft.messages, written)
            lineage.save(record._replace(digest=digest_of(written), fidelity=_json(ledger.fidelity())))
        except BaseException:
            with suppress(Exception):  # if this fails too, the record stays for the next try to act on
                if ref := self.target.writer.locate(draft.id):
                    self.target.writer.delete(ref)
                if ref or not is_written:  # else it may yet turn up, and must then be known as a copy
                    lineage.forget(record)
            raise
        return ref

    def _finished(self, record: lineage.Record) -> Ref | None:
        """The copy, if it is still there. One that a kill cut off is removed, unless the user has gone on with it."""
        ref = self.target.writer.locate(record.id)
        if ref and not record.digest and not has_gained_turns(Found(self.target, ref), record):
            if not self.options.dry_run:
                self.target.writer.delete(ref)
            return None
        return ref

    def _id(self, content: str = "") -> str:
        return self.target.writer.copy_id(hashlib.sha256((self.family + content).encode()).digest())

    def _result(
        self, ref: Ref, fidelity: Fidelity, reused: bool = False, stale: bool = False, warnings: list[str] | None = None
    ) -> Copy:
        label = self.target.label
        unverified = [f"Writing to {label} is unverified: no copy has been tried in the real tool."]
        caveats = self.target.host.caveats(ref)
        return Copy(
            tool=self.target.name,
            id=ref.id,
            workspace=self.workspace,
            reused=reused,
            stale=stale,
            resume_command=resume_command(Found(self.target, ref)),
            fidelity=fidelity,
            source=Source(self.about.tool, self.about.id),
            title=self.shown_title,
            dry_run=self.options.dry_run,
            warnings=[*(warnings or []), *(unverified if self.target.writing == "unverified" else []), *caveats],
        )


def _without_private(stream: Iterable[Message], withholder: Withholder, ledger: Ledger) -> Iterator[Message]:
    for message in stream:
        parts = []
        for part in message.parts:
            before = withholder.count
            parts.append(redact_part(part, withholder))
            if withholder.count > before:
                ledger.withhold(part)
        yield msgspec.structs.replace(message, parts=parts)


def _own_workspace(about: Overview) -> str:
    if not about.workspace:
        raise SegueError("invalid_workspace", f"The workspace of {about.id} is not known.", "Name one with --cwd.")
    return real_workspace(about.workspace)


def _json(fidelity: Fidelity) -> str:
    return msgspec.json.encode(fidelity).decode()
