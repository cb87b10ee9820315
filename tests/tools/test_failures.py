"""What an error's words say, when the tool gave no code."""

from datetime import UTC, datetime

import pytest

import segue
from segue.tools.failures import failure_in, reset_time_in
from tests.support import ClaudeFile

SAID_AT = datetime(2026, 12, 27, 22, 0).astimezone()


@pytest.mark.parametrize(
    ("error", "failure"),
    [
        ("Your workspace is out of credits. Add credits to continue.", "usage_limit"),
        ("You hit your spend cap set in your workspace.", "usage_limit"),
        ("You're out of extra usage", "usage_limit"),
        ("ThrottlingException: Too many tokens, please wait before trying again.", "usage_limit"),
        ("Your access token could not be refreshed. Please log out and sign in again.", "authentication"),
        ("The request has too many tokens.", "overflow"),
        ("Segmentation fault", "crash"),
    ],
)
def test_an_error_is_classified(error, failure):
    assert failure_in(error) == failure


@pytest.mark.parametrize(
    ("error", "reset"),
    [
        ("or try again at 7:50 AM.", datetime(2026, 12, 28, 7, 50).astimezone()),
        ("try again at Jan 2nd, 2027 12:05 PM.", datetime(2027, 1, 2, 12, 5).astimezone()),
        ("resets Jan 1, 12am (UTC)", datetime(2027, 1, 1, tzinfo=UTC)),
        ("Try again in 1 hour 5 minutes.", datetime(2026, 12, 27, 23, 5).astimezone()),
        ("resets 5pm (No/Where)", None),
    ],
)
def test_a_reset_time_is_read(error, reset):
    assert reset_time_in(error, SAID_AT) == reset


@pytest.mark.parametrize("error", ["Credit balance is too low", "You're out of extra usage"])
def test_claude_code_s_reader_knows_a_limit_by_its_words(workspace, error):
    conversation = ClaudeFile(workspace).user("Count the herons").assistant(error, isApiErrorMessage=True)
    assert segue.read(conversation.id).ending.kind == "usage_limit"
