import platform
from pathlib import Path

from segue.core.coerce import as_dict, as_int
from segue.core.jsonl import loads
from segue.tools.host import Host, is_alive
from segue.tools.store import Ref


class QwenHost(Host):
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

    def resume_arguments(self, ref: Ref) -> list[str]:
        return ["--resume", ref.id]

    def is_running(self, ref: Ref) -> bool:
        """An interactive run notes its process beside the conversation, and leaves the note when it ends."""
        try:
            process = as_dict(loads(Path(ref.path).with_suffix(".runtime.json").read_bytes()))
        except OSError:
            return False
        return process.get("hostname") == platform.node() and is_alive(as_int(process.get("pid")))


HOST = QwenHost
