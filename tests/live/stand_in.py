"""A quick stand-in for an agent's screen: `stand_in.py TOOL [ARGUMENT...]`.

It takes over the terminal, and never gives it back when it is ended. As Claude Code or Codex, it keeps a conversation
in that tool's format. Each key is an order; see `main`.
"""

import json
import os
import signal
import subprocess
import sys
import termios
import time
import tty
import uuid
from datetime import UTC, datetime
from pathlib import Path

HOME = Path.home()
FULL_SCREEN = "\x1b[?1049h\x1b[?1003h\x1b[?2004h\x1b[?25l"


def append(path, record):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        print(json.dumps(record), file=file)


def now():
    return datetime.now(UTC).isoformat()


def word_after(flag, arguments):
    return arguments[arguments.index(flag) + 1] if flag in arguments else None


class Claude:
    def __init__(self, arguments):
        self.root = Path(os.environ.get("CLAUDE_CONFIG_DIR", HOME / ".claude"))
        self.open(word_after("--resume", arguments) or str(uuid.uuid4()))

    def open(self, id):
        self.id = id
        self.path = next(self.root.glob(f"projects/*/{id}.jsonl"), self.root / f"projects/project/{id}.jsonl")
        (self.root / "sessions").mkdir(parents=True, exist_ok=True)
        (self.root / f"sessions/{os.getpid()}.json").write_text(json.dumps({"pid": os.getpid(), "sessionId": id}))

    def record(self, role, text, **fields):
        lines = self.path.read_text().splitlines() if self.path.exists() else []
        parent = next(filter(None, (json.loads(line).get("uuid") for line in reversed(lines))), None)
        content = text if role == "user" else [{"type": "text", "text": text}]
        record = {"type": role, "uuid": str(uuid.uuid4()), "parentUuid": parent, "sessionId": self.id}
        record |= {"cwd": os.getcwd(), "timestamp": now(), "message": {"role": role, "content": content}}
        append(self.path, record | fields)

    def hit_limit(self, resets_at):
        error = {"isApiErrorMessage": True, "error": "rate_limit", "apiError": "usage_limit_reached"}
        self.record("assistant", "You've hit your limit", quotaLimits={"resetsAt": resets_at}, **error)


class Codex:
    def __init__(self, arguments):
        id = word_after("resume", arguments)
        self.path = next(HOME.glob(f".codex/sessions/**/*{id}.jsonl"))
        self.held_open = self.path.open()

    def record(self, role, text):
        message = {"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}
        append(self.path, {"timestamp": now(), "type": "response_item", "payload": message})

    def hit_limit(self, resets_at):
        count = {"type": "token_count", "rate_limits": {"primary": {"used_percent": 100, "resets_at": resets_at}}}
        end = {"type": "task_complete", "error": {"codex_error_info": "usage_limit_exceeded"}}
        for event in (count, end):
            append(self.path, {"timestamp": now(), "type": "event_msg", "payload": event})


def start_descendants():
    """Start one process of each kind, and leave its id in a file of that name."""
    commands = {
        "child": "exec sleep 600",
        "stubborn": "trap '' TERM; exec sleep 600",
        "orphan": "exec sleep 600",
        "daemon": "cd /; exec sleep 600",
        "service": f"exec {sys.executable} -c 'import time; time.sleep(600)' app-server daemon",
    }
    for name, command in commands.items():
        shell = ["sh", "-c", f"echo $$ > {HOME}/{name}.pid; {command}"]
        leaves_parent = name in ("orphan", "daemon")
        subprocess.Popen(["setsid", "--fork", *shell] if leaves_parent else shell)


def main(tool, arguments):
    if arguments == ["--help"]:
        return print("--no-daemon")
    if arguments == ["app-server"]:
        print('{"id": 1, "result": {}}\n{"id": 2, "result": {}}', flush=True)
        return sys.stdin.read() and None
    append(HOME / "launches.jsonl", {"tool": tool, "arguments": arguments, "pid": os.getpid(), "at": time.time()})
    if "--broken" in arguments:
        sys.exit(2)

    conversation = {"claude": Claude, "codex": Codex}.get(tool, lambda _: None)(arguments)
    if conversation and "--" in arguments:
        conversation.record("user", word_after("--", arguments))
    ordinary_modes = termios.tcgetattr(0)
    signal.signal(signal.SIGINT, lambda *_: print("got Ctrl+C", flush=True))
    tty.setraw(0)
    print(f"{FULL_SCREEN}{tool} is ready", flush=True)

    def suspend():
        termios.tcsetattr(0, termios.TCSANOW, ordinary_modes)
        os.kill(os.getpid(), signal.SIGTSTP)
        tty.setraw(0)

    orders = {
        "L": lambda: conversation.hit_limit(int(time.time()) + 3600),
        "S": lambda: conversation.hit_limit(int(time.time()) + 2),  # a short limit
        "U": lambda: conversation.hit_limit(None),  # a limit with an unknown reset
        "p": lambda: conversation.record("user", "Now the otter"),
        "m": lambda: conversation.record("user", "<command-name>/model</command-name>"),
        "n": lambda: conversation.open(str(uuid.uuid4())),
        "r": lambda: conversation.open((HOME / "to-resume").read_text()),
        "d": start_descendants,
        "o": lambda: termios.tcsetattr(0, termios.TCSANOW, ordinary_modes),
        "z": suspend,
        "k": lambda: os.kill(os.getpid(), signal.SIGKILL),
        "f": lambda: sys.exit(7),
        "q": sys.exit,
    }
    while key := os.read(0, 1).decode():
        if key in orders:
            orders[key]()
            print(f"did {key}", flush=True)
    return None


main(sys.argv[1], sys.argv[2:])
