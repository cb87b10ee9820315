"""Snapshots that cost the agent no time: a process of their own takes them."""

import sys
import time

from segue.core.workcopy import WorkCopy, state_file

EVERY_SECONDS = 180


def snapshot_soon(workcopy: WorkCopy, at_once: bool = False) -> None:
    """Start a snapshot in the background. Unless `at_once`, skip it if another was started lately."""
    if not workcopy.is_git:
        return
    stamp = state_file(workcopy.root, "snapshot.stamp")
    was_taken_lately = stamp.exists() and time.time() - stamp.stat().st_mtime < EVERY_SECONDS
    if was_taken_lately and not at_once:
        return
    import subprocess

    state_file(workcopy.root, stamp.name, create=True).touch(mode=0o600)
    reason = "at a prompt" if at_once else "during work"
    command = [sys.executable, "-P", "-m", __name__, reason]
    null = subprocess.DEVNULL  # the tool waits for as long as anyone holds the hook's output open
    subprocess.Popen(command, cwd=workcopy.root, stdin=null, stdout=null, stderr=null, start_new_session=True)


if __name__ == "__main__":
    from segue.hooks.faults import logged
    from segue.mail.snapshots import Snapshots

    with logged():
        Snapshots(WorkCopy.at()).take(sys.argv[1])
