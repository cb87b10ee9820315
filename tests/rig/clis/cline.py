"""Cline. It resumes a conversation only on its screen, so this driver does that in a terminal."""

import json

from segue.tools.host import unlike_a_command
from tests.rig.clis import Cli
from tests.rig.machine import wait_until
from tests.rig.model import Call
from tests.rig.terminal import Terminal


class Driver(Cli):
    def configure(self):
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
        folder = self.home / ".cline/data/settings"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "providers.json").write_text(json.dumps(providers))
        return {
            "CLINE_SESSION_BACKEND_MODE": "local",  # its daemon has one port, which tests would have to share
            "CLINE_DISABLE_CLINE_PASS_NOTICE": "1",  # this dialog would take a key
        }

    def shell(self, command):
        return Call("run_commands", {"commands": [command]})

    def write(self, path, text):
        return Call("editor", {"path": str(path), "new_text": text})

    def run(self, prompt, image=None):
        assert image is None, "Cline takes no image in a headless prompt"
        return self.turn(prompt, "--act")

    def turn(self, prompt, *options):
        """The first turn of a conversation, headless, with any further options. Returns the conversation's id."""
        before = self._ids()
        self.execute("cline", "--auto-approve=true", *options, "--", unlike_a_command(prompt))
        (id,) = self._ids() - before
        return id

    def resume(self, id, prompt):
        count_before = len(self._messages(id))

        def is_answered():
            added = self._messages(id)[count_before:]
            return added and added[-1]["role"] == "assistant" and added[-1]["content"][-1]["type"] == "text"

        with Terminal(self.resume_argv(id), self.env, self.workspace) as screen:
            screen.wait_for("Ask anything")
            screen.submit(prompt)
            wait_until(is_answered, screen.screen)

    def resume_argv(self, id):
        return ["cline", "--id", id]

    def picker_argv(self):
        return ["cline", "history"]

    def _ids(self):
        return {path.name for path in self.home.glob(".cline/data/sessions/*")}

    def _messages(self, id):
        path = self.home / f".cline/data/sessions/{id}/{id}.messages.json"
        try:
            return json.loads(path.read_text())["messages"]
        except ValueError:  # Cline is rewriting it
            return []
