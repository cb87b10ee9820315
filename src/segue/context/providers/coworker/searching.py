"""One bounded search. The grant can write too, so no tool is called that is not on the list here."""

from collections.abc import AsyncIterator
from typing import Any

import anyio
import httpx2
import msgspec
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import CallToolResult, TextContent

from segue.context.packets import MAX_EXCERPTS, Excerpt, Retrieved
from segue.context.providers.coworker import grant
from segue.core.errors import SegueError

READ_TOOLS = frozenset({"om2_search"})
SECONDS, MAX_REPLY = 60.0, 1 << 20
SEARCH = {"timezone": "UTC", "search_mode": "fast", "top_k": MAX_EXCERPTS, "include_raw_documents": False}


class _Item(msgspec.Struct):
    id: str | int
    text: str
    date: str | None = None
    doc_title: str | None = None
    source_row_id: str | int | None = None
    source_id: str | int | None = None


class _Retrieval(msgspec.Struct):
    has_more: bool = False


class _Result(msgspec.Struct):
    status: str
    results: list[_Item]
    retrieval: _Retrieval | None = None


class _Answer(msgspec.Struct):
    result: _Result
    compaction: Any = None


def search(url: str, access_token: str, query: str) -> Retrieved:
    reply = call(url, access_token, "om2_search", {"query": query, **SEARCH})
    if reply.is_error:
        raise grant.unavailable("could not carry out the search")
    try:
        text = next(block.text for block in reply.content if isinstance(block, TextContent))
        answer = msgspec.json.decode(text, type=_Answer)
    except (StopIteration, msgspec.DecodeError, RecursionError, UnicodeError):
        raise grant.unavailable("gave an answer that Segue cannot read") from None
    result = answer.result
    is_partial = result.status != "complete" or answer.compaction or (result.retrieval and result.retrieval.has_more)
    return Retrieved([Excerpt(_citation(each), each.text) for each in result.results], bool(is_partial))


def call(url: str, access_token: str, tool: str, arguments: dict[str, Any]) -> CallToolResult:
    """A tool's own claim to be read-only counts for nothing."""
    if tool not in READ_TOOLS:
        raise SegueError("tool_refused", "Segue calls only the tools of Coworker that it knows to read.")
    headers = {"Authorization": f"Bearer {access_token}", "Accept-Encoding": "identity"}
    watch = _Watch()

    async def work() -> CallToolResult:
        with anyio.fail_after(SECONDS):
            async with (
                grant.client(url, headers=headers, timeout=SECONDS, event_hooks={"response": [watch.see]}) as http,
                Client(streamable_http_client(url, http_client=http), mode="legacy", cache=None) as client,
            ):
                return await client.call_tool(tool, arguments)

    try:
        return grant.quietly(work)
    except SegueError as error:
        raise watch.objection or error from None


class _Watch:
    """The SDK caps no JSON reply, and rewords errors of the transport. So the cause is kept here."""

    def __init__(self) -> None:
        self.objection: SegueError | None = None

    async def see(self, response: httpx2.Response) -> None:
        if response.status_code in (401, 403) and response.request.method == "POST":
            self.objection = grant.refused()
        response.headers.pop("content-encoding", None)  # none was asked for, and unpacking would get round the cap
        assert isinstance(response.stream, httpx2.AsyncByteStream)
        response.stream = _Capped(response.stream, self)


class _Capped(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream, watch: _Watch) -> None:
        self._stream, self._watch = stream, watch

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            if (size := size + len(chunk)) > MAX_REPLY:
                self._watch.objection = grant.unavailable("gave an answer of more than 1 MiB")
                raise self._watch.objection
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()


def _citation(item: _Item) -> str:
    """Coworker gives no address for a source."""
    facts = ", ".join(filter(None, (item.doc_title or "Untitled", item.date)))
    return f"{facts} (Coworker source {item.source_row_id or item.source_id or item.id})"
