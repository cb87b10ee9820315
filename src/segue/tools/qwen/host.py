"""Recognise Qwen Code as the caller, and resume its conversations."""

import platform
from pathlib import Path

from segue.core.coerce import as_dict, as_int
from segue.core.jsonl import loads
from segue.core.processes import is_alive
from segue.tools.host import Host
from segue.tools.store import Ref


class QwenHost(Host):
    """Qwen Code as a running program."""

    id_variable = "QWEN_CODE_SESSION_ID"
    marker = "QWEN_CODE"
    other_variables = (
        "QWEN_CODE_CLI",
        "QWEN_CODE_PROJECT_DIR",
        "QWEN_CODE_MODEL",
        "QWEN_CODE_MODEL_IDENTITY",
        "QWEN_CODE_AGENT_ID",
        "QWEN_CODE_PROMPT_ID",
        "QWEN_PROJECT_DIR",
    )
    marks_open_conversations = True
    plan_flags = ("--approval-mode", "plan")
    other_mode_flags = ("--yolo", "-y")
    prompt_flag = "--prompt-interactive"

    def resume_arguments(self, ref: Ref) -> list[str]:
        """Return the arguments that open a conversation."""
        return ["--resume", ref.id]

    def is_running(self, ref: Ref) -> bool:
        """Say whether an interactive Qwen Code has the conversation open.

        Such a run records its process in `<id>.runtime.json`. The file stays after the run, so the process is checked.
        """
        runtime_file = Path(ref.path).with_suffix(".runtime.json")
        try:
            process = as_dict(loads(runtime_file.read_bytes()))
        except OSError:
            return False
        is_on_this_machine = process.get("hostname") == platform.node()
        return is_on_this_machine and is_alive(as_int(process.get("pid")))


HOST = QwenHost
