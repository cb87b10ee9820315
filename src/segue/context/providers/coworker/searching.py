"""Make one search, limited in time and size. The grant also allows writes, so only READ_TOOLS are ever called."""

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
SECONDS = 60.0
MAX_REPLY = 1024 * 1024  # bytes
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
    """Search Coworker's organizational memory."""
    reply = call(url, access_token, "om2_search", {"query": query, **SEARCH})
    if reply.is_error:
        raise grant.unavailable("could not carry out the search")
    try:
        text = next(block.text for block in reply.content if isinstance(block, TextContent))
        answer = msgspec.json.decode(text, type=_Answer)
    except (StopIteration, msgspec.DecodeError, RecursionError, UnicodeError):
        raise grant.unavailable("gave an answer that Segue cannot read") from None
    result = answer.result
    has_more = result.retrieval is not None and result.retrieval.has_more
    is_partial = result.status != "complete" or bool(answer.compaction) or has_more
    excerpts = [Excerpt(citation=_citation(item), text=item.text) for item in result.results]
    return Retrieved(excerpts=excerpts, is_partial=is_partial)


def call(url: str, access_token: str, tool: str, arguments: dict[str, Any]) -> CallToolResult:
    """Call one of READ_TOOLS over MCP. Any other tool is refused, even if it claims to be read-only."""
    if tool not in READ_TOOLS:
        raise SegueError("tool_refused", "Segue calls only the tools of Coworker that it knows to be read-only.")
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
    """Inspects each HTTP response, and keeps the real cause of a failure in `objection`.

    The SDK puts no limit on a JSON reply, and rewords the transport's errors.
    """

    def __init__(self) -> None:
        self.objection: SegueError | None = None

    async def see(self, response: httpx2.Response) -> None:
        """Note a refusal, and limit the size of the body."""
        if response.status_code in (401, 403) and response.request.method == "POST":
            self.objection = grant.refused()
        response.headers.pop("content-encoding", None)  # none was asked for, and unpacking would get round the cap
        assert isinstance(response.stream, httpx2.AsyncByteStream)
        response.stream = _Capped(response.stream, self)


class _Capped(httpx2.AsyncByteStream):
    """A response's body that fails once it passes MAX_REPLY."""

    def __init__(self, stream: httpx2.AsyncByteStream, watch: _Watch) -> None:
        self._stream = stream
        self._watch = watch

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            size += len(chunk)
            if size > MAX_REPLY:
                self._watch.objection = grant.unavailable("gave an answer of more than 1 MiB")
                raise self._watch.objection
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()


def _citation(item: _Item) -> str:
    """Cite a result by its title, date and id. Coworker gives no address for a source."""
    label = item.doc_title or "Untitled"
    if item.date:
        label += f", {item.date}"
    source_id = item.source_row_id or item.source_id or item.id
    return f"{label} (Coworker source {source_id})"
