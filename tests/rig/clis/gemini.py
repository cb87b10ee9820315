"""Gemini CLI."""

from segue.tools.gemini.driver import GeminiDriver
from tests.rig.clis import Cli
from tests.rig.model import Call


class Driver(GeminiDriver, Cli):
    takes_the_guard = False
    tells_the_reset = False  # a daily quota comes with no time

    def write(self, path, text):
        return Call("write_file", {"file_path": str(path), "content": text})

    def run(self, prompt, image=None):
        return self.turn(f"{prompt} @{image}" if image else prompt)

    def resume_argv(self, id):
        return [self.name, "--resume", id]

    def picker_argv(self):
        return ["gemini", "--prompt-interactive", "/resume"]
