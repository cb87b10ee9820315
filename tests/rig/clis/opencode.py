"""OpenCode 2."""

from segue.tools.opencode.driver import OpenCodeDriver
from tests.rig.clis import Cli
from tests.rig.model import Call


class Driver(OpenCodeDriver, Cli):
    tells_the_reset = False  # not to the second: it passes on the wait that the provider asks for
    path_name = "path"

    def write(self, path, text):
        return Call("write", {self.path_name: str(path), "content": text})

    def run(self, prompt, image=None):
        return self.turn(prompt, "--file", image) if image else self.turn(prompt)

    def resume_argv(self, id):
        return [self.program, *self.private, "--session", id]

    def picker_argv(self):
        return [self.program, "session", "list", *self.private]
