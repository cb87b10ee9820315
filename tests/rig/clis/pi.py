"""Pi."""

from segue.tools.pi.driver import PiDriver
from tests.rig.clis import Cli
from tests.rig.model import Call


class Driver(PiDriver, Cli):
    tells_the_reset = False  # only where the words of the error give it

    def write(self, path, text):
        return Call("write", {"path": str(path), "content": text})

    def run(self, prompt, image=None):
        return self.turn(prompt, *([f"@{image}"] if image else []))

    def resume_argv(self, id):
        return [self.name, "--session", id]

    def picker_argv(self):
        return [self.name, "--resume"]
