"""GitHub Copilot CLI."""

from segue.tools.copilot.driver import CopilotDriver
from tests.rig.clis import Cli
from tests.rig.model import Call


class Driver(CopilotDriver, Cli):
    tells_the_reset = False

    def write(self, path, text):
        return Call("create", {"path": str(path), "file_text": text})

    def run(self, prompt, image=None):
        return self.start(prompt, "--attachment", image) if image else self.start(prompt)

    def resume_argv(self, id):
        return ["copilot", f"--resume={id}"]

    def picker_argv(self):
        return ["copilot", "--resume"]
