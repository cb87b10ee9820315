"""One job, with words planted in it that must never be shown or stored."""

import pytest

from segue.core.errors import SegueError
from segue.remote.jobs import remote_collect, remote_dispatch, remote_status
from segue.remote.requests import remote_cancel, remote_message
from tests.rig.services.devin import REPOSITORY

ALIAS = "planted-numbat"
TASK = "Fix the planted ocelot."
FOLLOW_UP = "And the planted tapir."
REQUEST = "planted-key"


def dispatch(alias=ALIAS, **options):
    text = {} if "input_file" in options else {"text": TASK}
    return remote_dispatch(alias, **{"repo": REPOSITORY, "provider": "devin", "apply": True} | text | options)


def message(request=REQUEST, **options):
    return remote_message(ALIAS, request=request, **{"text": FOLLOW_UP, "apply": True} | options)


def cancel(request=REQUEST, **options):
    return remote_cancel(ALIAS, request=request, **{"apply": True} | options)


def collect(**options):
    return remote_collect(ALIAS, **{"apply": True} | options)


def status(**options):
    return remote_status(ALIAS, **options)


def assert_discreet(shown):
    """Check that none of the planted words is in what was shown."""
    assert "planted" not in str(shown).lower()


def refusal(function, *args, **options):
    """Return the code of the error that a call raises, after checking the error for planted words."""
    with pytest.raises(SegueError) as failure:
        function(*args, **options)
    assert_discreet((failure.value.message, failure.value.hint, failure.value.__cause__))
    assert failure.value.hint
    return failure.value.code
