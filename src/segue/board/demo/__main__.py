"""Fill the home folder with made-up data and serve its board: `python -m segue.board.demo PORT`.

`launch.py` starts this in a throwaway home, and reads one line of JSON from it: the addresses, or an error.
"""

import json
import os
import sys
import threading
from pathlib import Path

from segue.board.access import Entrance
from segue.board.demo import runs, story
from segue.board.listening import serve
from segue.core.errors import SegueError


def _main(port: int | None) -> None:
    home = Path.home()
    if any(home.iterdir()):
        sys.exit("The demo fills only an empty home folder. Run segue board --demo.")
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    try:
        shop = story.tell(home)
        with runs.under_way(shop):
            serve(port, _announce, is_demo=True)
    except SegueError as error:
        print(json.dumps({"error": [error.code, error.message, error.hint]}), flush=True)


def _announce(entrance: Entrance) -> None:
    print(json.dumps(entrance._asdict()), flush=True)


def _exit_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)  # returns when the parent closes the pipe
    os._exit(0)


if __name__ == "__main__":
    _main(json.loads(sys.argv[1]))
