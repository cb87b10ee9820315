"""Claude Code."""

import base64

from segue.tools.claude.driver import ClaudeDriver
from tests.rig.clis import Cli


class Driver(ClaudeDriver, Cli):
    def run(self, prompt, image=None):
        if image is None:
            return self.turn(prompt)
        source = {"type": "base64", "media_type": "image/png", "data": base64.b64encode(image.read_bytes()).decode()}
        return self.turn([{"type": "text", "text": prompt}, {"type": "image", "source": source}])

    def resume_argv(self, id):
        return ["claude", "--resume", id]

    def picker_argv(self):
        return ["claude", "--resume"]
