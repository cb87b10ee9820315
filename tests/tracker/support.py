"""Helpers that the tracker's tests share."""

import pytest

from segue.core.errors import SegueError
from segue.core.workcopy import WorkCopy
from segue.forge.protocol import PullRequest
from segue.tracker.settings import tracker_settings
from segue.tracker.updating import sync_pull

PULL = PullRequest(
    7, "Mend it", "", "open", False, "a" * 40, "fix", "main", False, [], None, "https://forge.test/pull/7"
)


def refusal(call, *arguments, **options):
    """Return the SegueError that a call raises."""
    with pytest.raises(SegueError) as caught:
        call(*arguments, **options)
    return caught.value


def states(update):
    """Return the state of each of an update's steps."""
    return [step.state for step in update.steps]


def sync(key, milestone=None, apply=True, **fields):
    """Sync the issue with PULL, changed by `fields`."""
    settings = tracker_settings(WorkCopy.at())
    return sync_pull(settings, key, PULL._replace(**fields), milestone=milestone, apply=apply)
