"""Snapshots that cost the agent no time: a process of their own takes them."""

import sys
import time

from segue.core.workcopy import WorkCopy, state_file

EVERY_SECONDS = 180


def snapshot_soon(workcopy: WorkCopy, at_once: bool = False) -> None:
    stamp = state_file(workcopy.root, "snapshot.stamp")
    if not workcopy.is_git or (not at_once and stamp.exists() and time.time() - stamp.stat().st_mtime < EVERY_SECONDS):
        return
    import subprocess

    state_file(workcopy.root, stamp.name, create=True).touch(mode=0o600)
    command = [sys.executable, "-P", "-m", "segue.hooks.snapshots", "at a prompt" if at_once else "during work"]
    null = subprocess.DEVNULL  # the tool waits for as long as anyone holds the hook's output open
    subprocess.Popen(command, cwd=workcopy.root, stdin=null, stdout=null, stderr=null, start_new_session=True)


if __name__ == "__main__":
    from segue.hooks.faults import logged
    from segue.mail.snapshots import Snapshots

    with logged():
        Snapshots(WorkCopy.at()).take(sys.argv[1])
