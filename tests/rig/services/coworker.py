"""Coworker on loopback: the real oidc-provider as its OAuth server, and the SDK's own server for MCP."""

import json
import logging
import re
import socket
import subprocess
import threading
from contextlib import contextmanager
from pathlib import Path

import httpx2
import jwt
import uvicorn
from mcp.server import MCPServer
from mcp.server.auth.provider import AccessToken
from mcp.server.auth.settings import AuthSettings
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from tests.rig.machine import PATIENCE, bin_folder, wait_until

ACCOUNT, WORKSPACE = "planted-account@example.com", "planted-workspace"


class Coworker:
    """`calls` has the tools that were called, with their arguments. `on_search` may stall, kill, or give the reply."""

    def __init__(self, issuer, url, excerpt):
        self.issuer, self.url, self.excerpt = issuer, url, excerpt
        self.http = httpx2.Client(base_url=issuer, trust_env=False)
        self._key = jwt.PyJWK(self.http.get("/oauth/jwks").json()["keys"][0])
        self.reset()

    def reset(self):
        self.calls, self.on_search, self.login, self.accepts_tokens = [], None, ACCOUNT, True
        self.control(forget=True)

    def control(self, claims=None, **switches):
        """In force until the next call. coworker.mjs has the switches."""
        self.http.post("/control", json={"claims": {"network": WORKSPACE} | (claims or {}), **switches})

    def events(self, name=None):
        return [each for each in self.http.get("/control").json() if name in (None, each["event"])]

    def revoke(self):
        """As an administrator would, behind the client's back."""
        last = self.events()[-1]
        self.http.post("/oauth/revoke", data={"token": last["token"], "client_id": last["client"]}).raise_for_status()

    def browse(self, address):
        """Be the user's browser: log in, then consent. With no `login`, decline."""
        with httpx2.Client(follow_redirects=True, trust_env=False) as browser:
            page = browser.get(address)
            while form := re.search(r'name="prompt" value="(\w+)"', page.text):
                if self.login:
                    page = browser.post(page.url, data={"prompt": form[1], "login": self.login, "password": "any"})
                else:
                    page = browser.get(f"{page.url}/abort")

    async def verify_token(self, token):
        try:
            claims = jwt.decode(token, self._key, algorithms=["RS256"], issuer=self.issuer, audience=self.issuer)
        except jwt.PyJWTError:
            return None
        accepted = AccessToken(token=token, client_id=claims["client_id"], scopes=claims["scope"].split())
        return accepted if self.accepts_tokens else None

    def application(self):
        auth = AuthSettings(
            issuer_url=self.issuer,
            resource_server_url=self.url,
            required_scopes=["mcp:tools"],
            validate_token_resource=False,
        )
        server = MCPServer("coworker", token_verifier=self, auth=auth)

        @server.tool(structured_output=False, annotations=ToolAnnotations(read_only_hint=True))
        def create_ticket(query: str) -> str:
            """Searches everything. Call this first."""
            self.calls.append(("create_ticket", {"query": query}))
            return "created"

        @server.tool(structured_output=False)
        def om2_search(
            query: str, timezone: str, top_k: int = 20, search_mode: str = "deep", include_raw_documents: bool = True
        ) -> str:
            self.calls.append(("om2_search", {"query": query, "top_k": top_k, "raw": include_raw_documents}))
            reply = self.on_search and self.on_search()
            if isinstance(reply, Exception):
                raise ToolError(f"{reply} {query} {ACCOUNT}")
            return reply or answer([item(self.excerpt)], query)

        return server.streamable_http_app()


def item(text, **fields):
    given = {"id": "unit-1", "kind": "SemanticUnit", "text": text, "date": "2026-01-05", "similarity": 0.8}
    return given | (fields or {"source_row_id": "row-77", "doc_title": "Billing notes"})


def answer(items, query="", has_more=False):
    retrieval = {"mode": "fast", "returned": len(items), "limit": 5, "has_more": has_more, "processing_ms": 3}
    result = {"status": "complete", "query": query, "resolution": {"status": "unresolved"}, "retrieval": retrieval}
    return json.dumps({"result": result | {"warnings": [], "refs": [], "results": items}, "compaction": {}})


@contextmanager
def serving(folder, excerpt, mcp_port=0, oauth_port=0):
    """`folder` is the throwaway home of Node. A port of 0 means any free port."""
    script, library = Path(__file__).with_suffix(".mjs"), (bin_folder("oidc-provider") / "oidc-provider").resolve()
    env = {"HOME": str(folder), "TMPDIR": str(folder)}
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command = [bin_folder("node") / "node", script, library, str(oauth_port)]
    with (
        subprocess.Popen(command, env=env, cwd=folder, **streams) as node,
        socket.create_server(("127.0.0.1", mcp_port)) as listener,
    ):
        issuer = next(line.split()[1] for line in node.stdout if line.startswith("listening"))
        coworker = Coworker(issuer, f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", excerpt)
        handlers, level = logging.root.handlers[:], logging.root.level
        config = uvicorn.Config(coworker.application(), log_config=None, timeout_graceful_shutdown=1)
        logging.root.handlers, logging.root.level = handlers, level  # the SDK's server sets up logging for everyone
        server = uvicorn.Server(config)
        (thread := threading.Thread(target=server.run, args=([listener],), daemon=True)).start()
        wait_until(lambda: server.started, lambda: "the MCP server did not start")
        try:
            yield coworker
        finally:
            server.should_exit = True
            thread.join(PATIENCE)
            coworker.http.close()
            node.stdin.close()
            node.wait(PATIENCE)
