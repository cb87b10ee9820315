"""Cline."""

from segue.tools.cline.driver import ClineDriver
from tests.rig.clis import Cli
from tests.rig.model import Call


class Driver(ClineDriver, Cli):
    def write(self, path, text):
        return Call("editor", {"path": str(path), "new_text": text})

    def run(self, prompt, image=None):
        assert image is None, "Cline takes no image in a headless prompt"
        return self.turn(prompt, "--act")

    def resume_argv(self, id):
        return ["cline", "--id", id]

    def picker_argv(self):
        return ["cline", "history"]
