import shutil

import pytest

from tests.support import ClaudeFile, run


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["ro"], ["rollback"]),
        (["to", "cl"], ["claude", "cline"]),
        (["to", "--scrub", "codex", ""], ["abc"]),
        (["show", "--tool", "claude", "a"], ["abc"]),
        (["show", "--format", "h"], ["html"]),
        (["list", "--sub"], ["--subagents"]),
        (["task", "claim", ""], []),
        (["learn", "confirm", ""], []),
        (["nonsense", ""], []),
    ],
)
def test_candidates(workspace, words, expected):
    for id in ("abc", "a$(x)"):
        ClaudeFile(workspace, id=id).turn("Hello")
    assert run("completion", "bash", "--words", *words).stdout.split() == expected


@pytest.mark.parametrize(
    ("shell", "set_up"),
    [
        (["bash", "--norc"], 'eval "$(segue completion bash)"'),
        (["zsh", "-f"], 'eval "$(segue completion zsh)"'),
        (["fish", "--no-config"], "segue completion fish | source"),
    ],
)
def test_the_tab_key_in_a_real_shell(terminal, shell, set_up):
    if not shutil.which(shell[0]):
        pytest.skip(f"{shell[0]} is not installed")
    screen = terminal(shell)
    screen.send(f"{set_up}; expr 40 + 2", "Enter")
    screen.wait_for("42")
    screen.send("segue copy --to gem", "Tab")
    screen.wait_for("segue copy --to gemini")
