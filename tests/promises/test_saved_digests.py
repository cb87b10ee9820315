"""Digests that 0.1.0 saved still match, although these conversations are now read differently.

Each digest was computed by running 0.1.0 on the same records.
"""

import pytest

from segue.history import lineage
from segue.history.copying import has_gained_turns
from segue.history.reading import digest_of, messages
from segue.history.stores import find
from segue.tools.reader import Reading
from tests.support import ClaudeFile
from tests.tools.codex.test_reader import ID, event, reply, rollout, user


def claude(home, last_reply):
    file = ClaudeFile(home).user('<pasted_content id="0b1c">\nE: 7\n</pasted_content id="0b1c">')
    file.user("<command-name>/goal</command-name><command-args>Be fast</command-args>")
    return file.assistant(last_reply).id


def codex(home, last_reply):
    prompt = user("# Files mentioned by the user:\n\n## a: /a\n\n## My request:\nGo")
    goal = event("thread_goal_updated", goal={"objective": "Be fast"})
    rollout(home, prompt, goal, reply(f'{last_reply}\n::git-stage{{cwd="/p"}}'))
    return ID


SAVED = {
    claude: "1ca4f46cbb9285bd0f31c1d14bfb4ed4927ff6324a6bbfbf3464561e5d9c7588",
    codex: "8c3a777616b8cc2274ce28d79906dcbc9e314118e6679843ff6c2c275eea3d36",
}


@pytest.mark.parametrize("write", SAVED)
@pytest.mark.parametrize(("last_reply", "has_changed"), [("Done.", False), ("Done, and more.", True)])
def test_a_copy_has_gained_turns_only_if_it_changed(home, write, last_reply, has_changed):
    copy = find(write(home, last_reply))
    record = lineage.Record(*copy.ref.key, "family", "pi", "source", "stamp", "digest", prompts=1, digest=SAVED[write])
    assert digest_of(messages(copy, Reading())) != record.digest
    assert has_gained_turns(copy, record) == has_changed
