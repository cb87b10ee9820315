"""Grok Build."""

import base64
import json

from segue.tools.grok.driver import GrokDriver
from tests.rig.clis import Cli
from tests.rig.model import Call


class Driver(GrokDriver, Cli):
    tells_the_reset = False

    def write(self, path, text):
        return Call("write", {"file_path": str(path), "content": text})

    def run(self, prompt, image=None):
        if not image:
            return self.turn(f"--single={prompt}")
        picture = {"type": "image", "mimeType": "image/png", "data": base64.b64encode(image.read_bytes()).decode()}
        return self.turn("--prompt-json", json.dumps([{"type": "text", "text": prompt}, picture]))

    def resume_argv(self, id):
        return ["grok", "--resume", id]

    def picker_argv(self):
        return ["grok", "sessions", "list"]
