"""Run Cline against the scripted model."""

import json

from segue.scripted import Json
from segue.scripted.script import Call
from segue.tools.driver import Driver
from segue.tools.host import unlike_a_command

SESSIONS = ".cline/data/sessions"


class ClineDriver(Driver):
    """Cline resumes a conversation only on its screen, so this driver types into a terminal."""

    def configure(self) -> dict[str, str]:
        settings = {
            "provider": "openai-compatible",
            "apiKey": "scripted",
            "model": "demo",
            "baseUrl": f"{self.model.url}/v1",
        }
        provider = {"settings": settings, "updatedAt": "2026-01-01T00:00:00.000Z", "tokenSource": "manual"}
        providers = {
            "version": 1,
            "lastUsedProvider": "openai-compatible",
            "providers": {"openai-compatible": provider},
        }
        self.save(".cline/data/settings/providers.json", json.dumps(providers))
        return {
            "CLINE_SESSION_BACKEND_MODE": "local",  # its daemon has one fixed port, which another Cline may hold
            "CLINE_DISABLE_CLINE_PASS_NOTICE": "1",  # this dialog would take a key
        }

    def shell(self, command: str) -> Call:
        return Call("run_commands", {"commands": [command]})

    def run(self, prompt: str) -> str:
        return self.turn(prompt, "--act")

    def turn(self, prompt: str, *options: str) -> str:
        """Take the first turn of a conversation, headless, with any further options. Return the conversation's id."""
        before = self._ids()
        self.execute("cline", "--auto-approve=true", *options, "--", unlike_a_command(prompt))
        (id,) = self._ids() - before
        return id

    def resume(self, id: str, prompt: str) -> None:
        from segue.tools.cline.screen import Screen  # Windows cannot import this module

        count_before = len(self._messages(id))

        def is_answered() -> bool:
            added = self._messages(id)[count_before:]
            return bool(added) and added[-1]["role"] == "assistant" and added[-1]["content"][-1]["type"] == "text"

        with Screen(["cline", "--id", id], self.env, self.workspace) as screen:
            screen.wait_for("Ask anything")
            screen.submit(prompt, is_answered)

    def _ids(self) -> set[str]:
        return {path.name for path in self.home.glob(f"{SESSIONS}/*")}

    def _messages(self, id: str) -> list[Json]:
        path = self.home / SESSIONS / id / f"{id}.messages.json"
        try:
            return list(json.loads(path.read_bytes())["messages"])
        except ValueError:  # Cline is rewriting the file
            return []


DRIVER = ClineDriver
