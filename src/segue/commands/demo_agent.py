"""The programs that the demo runs in its temporary home: `python -m segue.commands.demo_agent ROLE [ARGUMENT...]`.

The role `source` stands in for the first agent, and `target` for the next. The role `open` is `segue open` itself,
called from Python because the demo has no terminal. `demo.json` holds all that is particular to the two tools.
"""

import json
import os
import shlex
import sys
import time
from datetime import UTC, datetime
from importlib.resources import files
from pathlib import Path
from typing import Any

PATIENCE_SECONDS = 30  # Segue ends the first agent long before this


def load_script() -> dict[str, Any]:
    """Return the demo's data."""
    script: dict[str, Any] = json.loads(files("segue.commands").joinpath("demo.json").read_text(encoding="utf-8"))
    return script


def _act_as_source(script: dict[str, Any]) -> None:
    """Show some work, store the conversation with the usage limit that ends it, and wait as a real agent does."""
    for line in script["source_screen"]:
        print(f"[{script['source']}] {line}", flush=True)

    now = datetime.now(UTC).isoformat()
    records = [record | {"cwd": os.getcwd(), "timestamp": now} for record in script["records"]]
    _write(script["source_file"], "".join(json.dumps(record) + "\n" for record in records))
    _write(script["process_file"].format(pid=os.getpid()), json.dumps(script["process_record"]))
    time.sleep(PATIENCE_SECONDS)
    sys.exit("The stand-in agent was never stopped.")


def _act_as_target(script: dict[str, Any], arguments: list[str]) -> None:
    """Answer what Segue asks of the target's program, or else show how the program was started."""
    answer = script["target_answers"].get(" ".join(arguments))
    if answer is not None:
        print(answer, flush=True)
        sys.stdin.read()
    else:
        print(f"[{script['target']}] started as: {shlex.join([script['target'], *arguments])}")


def _open(script: dict[str, Any]) -> None:
    from segue.live.open_agent import open_agent

    result = open_agent(script["source"], script["prompt"], then=[script["target"]])
    sys.exit(result.exit_code)


def _write(path_in_home: str, text: str) -> None:
    path = Path.home() / path_in_home
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["source", *_]:
            _act_as_source(load_script())
        case ["target", *target_arguments]:
            _act_as_target(load_script(), target_arguments)
        case ["open"]:
            _open(load_script())
