"""Compare `segue usage` with `ccusage daily --offline`: their totals, and their times.

scripts/benchmark usage HOME     HOME has the stores, and is only read. It must not be under /tmp.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import ROOT, SEGUE, environment, in_turns, measure, report

CCUSAGE = [ROOT / ".clis/ccusage/node_modules/.bin/ccusage", "daily", "--offline", "--json"]
USAGE = [SEGUE, "usage", "--json"]
RUNS = 7
# Segue's name for each total, and ccusage's
TOTALS = {
    "input_tokens": "inputTokens",
    "output_tokens": "outputTokens",
    "cache_read_tokens": "cacheReadTokens",
    "cache_write_tokens": "cacheCreationTokens",
    "cost": "totalCost",
}


def compare_totals(env):
    own = json.loads(subprocess.check_output(USAGE, env=env))["data"]["totals"]
    peer = json.loads(subprocess.check_output(CCUSAGE, env=env))["totals"]
    for own_name, peer_name in TOTALS.items():
        own_total = own[own_name] or 0
        peer_total = peer[peer_name]
        difference = f"{own_total / peer_total - 1:+.2%}" if peer_total else ""
        print(f"{own_name:<20}{own_total:>18,.2f}  ccusage {peer_total:>18,.2f}  {difference}")
    print(f"Unpriced models: {', '.join(own['unpriced_models']) or 'none'}")


def compare_times(env):
    def first_call():
        shutil.rmtree(env["XDG_CACHE_HOME"], ignore_errors=True)
        return measure(*USAGE, env=env)

    first, later, peer = in_turns(
        RUNS, first_call, lambda: measure(*USAGE, env=env), lambda: measure(*CCUSAGE, env=env)
    )
    report("usage, first call", first, "ccusage", peer)
    report("usage, later call", later, "ccusage", peer)


def main():
    if len(sys.argv) != 2 or not Path(sys.argv[1]).is_dir():
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        env = environment(Path(sys.argv[1]).resolve(), Path(scratch), ROOT / ".clis/node/bin")
        compare_totals(env)
        compare_times(env)


if __name__ == "__main__":
    main()
