"""How listing and searching grow with the corpus. Usage: scaling HOME..., whose stores are only read."""

import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.measure import SEGUE, environment, in_turns, measure, report

if __name__ == "__main__":
    for home in map(Path, sys.argv[1:]):
        with tempfile.TemporaryDirectory() as folder:
            segue = partial(measure, SEGUE, env=environment(home, Path(folder)))
            report(f"{home.name}: first list", segue("list"))
            report(f"{home.name}: building the whole index", segue("index", "--wait", watch_children=True))
            for words in (["list"], ["search", "err77tail"]):
                report(f"{home.name}: later {words[0]}", *in_turns(11, partial(segue, *words)))
