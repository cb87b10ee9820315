"""Read a conversation of VS Code's chat into Segue's model."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from segue.conversation.model import Message
from segue.conversation.overview import Ending
from segue.core import jsonl
from segue.core.coerce import as_dict, as_int, as_text, dicts
from segue.core.times import parse_time
from segue.tools.cursor.workspaces import path_of
from segue.tools.reader import Glance, Reader, Reading
from segue.tools.store import Ref
from segue.tools.vscode.document import read_document
from segue.tools.vscode.requests import messages_of, metadata_of, prompt_of

Request = dict[str, Any]

COMPLETE = 1  # in a request's `modelState`; the other states are pending, cancelled, failed and waiting for input


class VsCodeReader(Reader):
    """Reads the chats of VS Code."""

    def glance(self, ref: Ref) -> Glance:
        """Describe a conversation. A log has to be replayed whole for this."""
        document = read_document(ref.path, Reading())
        requests = _live_requests(document)
        first_request = requests[0] if requests else {}
        last_request = requests[-1] if requests else {}
        completed_at = as_dict(last_request.get("modelState")).get("completedAt")
        return Glance(
            title=as_text(document.get("customTitle") or document.get("computedTitle")) or prompt_of(first_request),
            workspace=_workspace(ref),
            started_at=parse_time(first_request.get("timestamp") or document.get("creationDate")),
            updated_at=parse_time(completed_at or last_request.get("timestamp") or document.get("lastMessageDate")),
            ending=_ending(last_request) if requests else None,
        )

    def read(self, ref: Ref, reading: Reading) -> Iterator[Message]:
        """Yield the messages, always from the start."""
        requests = _live_requests(read_document(ref.path, reading))
        summaries = _summaries(requests)
        for request in requests:
            is_counted = False
            for message in messages_of(request, summaries):
                if message.role == "assistant" and not is_counted:  # so that the tokens get this reply's model
                    _count_tokens(request, reading)
                    is_counted = True
                yield message


def _live_requests(document: dict[str, Any]) -> list[Request]:
    """Return the turns, without those that the person undid. The editor deletes those only at the next prompt."""
    return [request for request in dicts(document.get("requests")) if not _is_undone(request)]


def _is_undone(request: Request) -> bool:
    removal = request.get("shouldBeRemovedOnSend")
    is_partly_undone = as_dict(removal).get("afterUndoStop")
    return bool(request.get("isHidden") or (removal and not is_partly_undone))


def _summaries(requests: list[Request]) -> dict[str, str]:
    """Return each compaction's text, by the id of the last round that it covers. That may be in an earlier turn."""
    summaries = {}
    for request in requests:
        metadata = metadata_of(request)
        for summary in dicts([metadata.get("summary"), *dicts(metadata.get("summaries"))]):
            if round_id := as_text(summary.get("toolCallRoundId")):
                summaries[round_id] = as_text(summary.get("text"))
    return summaries


def _count_tokens(request: Request, reading: Reading) -> None:
    """Add a turn's tokens. The editor keeps the input of only a turn's last request to the model."""
    metadata = metadata_of(request)
    reading.spend(
        input_tokens=as_int(request.get("promptTokens") or metadata.get("promptTokens")),
        output_tokens=as_int(request.get("completionTokens") or metadata.get("outputTokens")),
    )


def _workspace(ref: Ref) -> str | None:
    """Return the window's folder. A window with several folders, or with none, has no workspace."""
    window = jsonl.read_object(Path(ref.path).parents[1] / "workspace.json")
    return path_of(as_text(window.get("folder"))) or None


def _ending(request: Request) -> Ending:
    error = as_dict(as_dict(request.get("result")).get("errorDetails"))
    if error.get("isQuotaExceeded") or error.get("isRateLimited"):
        return Ending("usage_limit")
    state = as_dict(request.get("modelState")).get("value", COMPLETE)  # older versions have no state
    has_ended_well = request.get("response") and state == COMPLETE and not (error or request.get("isCanceled"))
    return Ending("finished" if has_ended_well else "interrupted")


READER = VsCodeReader
