"""Codex."""

import json
import subprocess
from subprocess import PIPE

from segue.tools.codex.driver import CodexDriver
from tests.rig.clis import Cli

ON_SCREEN = ["codex", "--no-daemon"]  # the daemon first copies 400 MB into the home


class Driver(CodexDriver, Cli):
    def write(self, path, text):
        added = "".join(f"+{line}\n" for line in text.splitlines())
        return self.code("apply_patch", f"*** Begin Patch\n*** Add File: {path}\n{added}*** End Patch")

    def run(self, prompt, image=None):
        return self.turn(prompt, f"--image={image}") if image else self.turn(prompt)

    def accept_hooks(self):
        """Write what the screen's "Hooks need review" writes."""
        hello = {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "tests", "version": "1"}}}
        question = {"id": 2, "method": "hooks/list", "params": {"cwds": [str(self.workspace)]}}
        with subprocess.Popen(["codex", "app-server"], env=self.env, stdin=PIPE, stdout=PIPE, text=True) as server:
            print(
                *map(json.dumps, (hello, {"method": "initialized"}, question)), sep="\n", file=server.stdin, flush=True
            )
            reply = next(each for each in map(json.loads, server.stdout) if each.get("id") == 2)
        with (self.home / ".codex/config.toml").open("a") as config:
            for hook in reply["result"]["data"][0]["hooks"]:
                hashes = zip(("trusted_hash", "trusted_content_hash"), hook["currentHash"].split("/"), strict=False)
                config.write(f"\n[hooks.state.{json.dumps(hook['key'])}]\n")
                config.writelines(f'{name} = "{value}"\n' for name, value in hashes)

    def resume_argv(self, id):
        return [*ON_SCREEN, "resume", id]

    def picker_argv(self):
        return [*ON_SCREEN, "resume"]
