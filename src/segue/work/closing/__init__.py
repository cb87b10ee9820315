"""End a session: check its work, commit and publish it, update the issues, and release the lease.

Start reading at `close.py`, which has the steps in order. It uses the other modules:

- `plan.py` decides what closing would do, and changes nothing.
- `tasks.py` finds the session's runs, and says how far each task got.
- `files.py` tells the session's files from the user's older edits.
- `gate.py` runs the repository's checks on the work.
- `commit.py` makes the commits.
- `publish.py` chooses the branch and pushes it, and `pull_request.py` describes it on the forge.
- `issues.py` closes the solved issues, and files the unfinished tasks.
- `lone_run.py` sends a finished run when there is no session.
- `result.py` has the records that `close` returns.
"""
