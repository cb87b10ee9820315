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
    with pytest.raises(SegueError) as caught:
        call(*arguments, **options)
    return caught.value


def states(update):
    return [step.state for step in update.steps]


def sync(key, milestone=None, apply=True, **fields):
    return sync_pull(tracker_settings(WorkCopy.at()), key, PULL._replace(**fields), milestone=milestone, apply=apply)
