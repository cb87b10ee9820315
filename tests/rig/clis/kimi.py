"""Kimi Code."""

from segue.tools.kimi.driver import KimiDriver
from tests.rig.clis import Cli
from tests.rig.model import Call


class Driver(KimiDriver, Cli):
    def write(self, path, text):
        return Call("Write", {"path": str(path), "content": text})

    def run(self, prompt, image=None):
        assert image is None, "Kimi Code takes no image in a headless prompt"
        return self.turn(prompt)

    def resume_argv(self, id):
        return ["kimi", "--session", id]

    def picker_argv(self):
        return ["kimi", "--session"]
