import pytest

from segue.core.errors import SegueError


def failure(action, *arguments):
    with pytest.raises(SegueError) as caught:
        action(*arguments)
    return caught.value


def only(kind):
    """Narrow the `hub` fixture to one forge."""
    return pytest.mark.parametrize("hub", [kind], indirect=True)
