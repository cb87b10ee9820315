"""CodeBuddy Code. The build in the vendor's Python package is headless: it has no screen and no picker."""

import base64

from segue.tools.codebuddy.driver import CodeBuddyDriver
from tests.rig.clis import Cli


class Driver(CodeBuddyDriver, Cli):
    tells_the_reset = False

    def run(self, prompt, image=None):
        content = [{"type": "text", "text": prompt}]
        if image:
            data = base64.b64encode(image.read_bytes()).decode()
            content.append({"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data}})
        return self.turn(content)

    def resume_argv(self, id):
        return ["codebuddy", "--resume", id]

    def picker_argv(self):
        return ["codebuddy", "--resume"]
