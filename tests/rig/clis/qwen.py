"""Qwen Code, which began as a fork of Gemini CLI and still takes its options."""

from segue.tools.qwen.driver import QwenDriver
from tests.rig.clis import gemini


class Driver(QwenDriver, gemini.Driver):
    takes_the_guard = True
    tells_the_reset = False  # only where the provider's message names it

    def picker_argv(self):
        return ["qwen", "--resume"]
