"""The time until Chromium shows the first screen of a conversation of 5,000 messages, beside agentsview."""

import math
import socket
import statistics
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psutil

from benchmarks.made_up import Claude, append
from benchmarks.measure import ROOT, environment
from tests.rig.browser import running_board, running_browser
from tests.rig.machine import wait_until

PEER = ROOT / ".clis/agentsview/agentsview/bin/agentsview"
PEER_PORT = 8090
RUNS = 7
MESSAGES = 5000
MESSAGES_IN_TURN = 18
FIRST_REPLY = "Reading on."


def main(home):
    # Each run opens a conversation of its own, so that neither program has it in memory.
    conversations = [_long_conversation(home) for _ in range(RUNS)]
    megabytes = conversations[0].path.stat().st_size / 1e6
    with running_board(home, "--no-open") as board, _running_peer(home) as peer, running_browser(home) as browser:
        own_page = browser.new_page()
        peer_page = browser.new_page()
        own_page.goto(board.url)
        peer_page.goto(peer)

        own_times, peer_times, processor_times = [], [], []
        for conversation in conversations:
            used_before = _processor_time()
            own_times.append(_first_screen(own_page, f"{board.origin}/thread/claude/{conversation.id}"))
            processor_times.append(_processor_time() - used_before)
            own_page.locator(".about").wait_for()  # so that what loads later does not slow the peer
            peer_times.append(_first_screen(peer_page, f"{peer}/sessions/{conversation.id}"))
            peer_page.goto("about:blank")

    own, other = statistics.median(own_times), statistics.median(peer_times)
    print(
        f"First screen of {MESSAGES:,} messages ({megabytes:.0f} MB): {own:.2f} s, the slowest {max(own_times):.2f} s"
    )
    print(f"Processor time until then, of the server and Chromium: {statistics.median(processor_times):.2f} s")
    print(f"agentsview {other:.2f} s, ratio {own / other:.2f}")


def _processor_time():
    """Return the seconds that all the programs of this benchmark have used so far."""
    return sum(sum(process.cpu_times()[:4]) for process in psutil.Process().children(recursive=True))


def _long_conversation(home):
    conversation = Claude(home, home / "project")
    for turn in range(math.ceil(MESSAGES / MESSAGES_IN_TURN)):
        append(conversation, conversation.turn(f"Read part {turn}"))
    return conversation


def _first_screen(page, url):
    start = time.perf_counter()
    page.goto(url, wait_until="commit")
    page.wait_for_function("text => document.body?.innerText.includes(text)", arg=FIRST_REPLY, timeout=120_000)
    return time.perf_counter() - start


@contextmanager
def _running_peer(home):
    """Yield agentsview's address. Its import of the conversations comes first, and is not timed."""
    command = [PEER, "serve", "--no-browser", "--no-update-check", "--port", str(PEER_PORT)]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=environment(home, home / "peer"), **quiet) as process:
        try:
            wait_until(lambda: _is_listening() and _is_idle(process), lambda: "agentsview did not start.", 600)
            yield f"http://127.0.0.1:{PEER_PORT}"
        finally:
            process.terminate()


def _is_listening():
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", PEER_PORT)) == 0


def _is_idle(process):
    return psutil.Process(process.pid).cpu_percent(interval=3) < 1


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
