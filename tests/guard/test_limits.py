"""The guard's work grows no faster than the command, and a command that it cannot check is denied."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from segue import check_command
from segue.guard import budget, judge

SHARES_FIXTURES = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.fixture(autouse=True)
def no_deadline(monkeypatch):
    """A verdict here must not depend on the machine's speed."""
    monkeypatch.setattr(budget, "MAX_SECONDS", 3600)


@pytest.fixture
def work_done(project, monkeypatch):
    """Return how much of its budget the guard spends on a command that it allows."""
    amounts = []
    monkeypatch.setattr(budget.Budget, "spend", lambda self, characters: amounts.append(characters))

    def measure(command):
        amounts.clear()
        assert check_command(command) is None
        return sum(amounts)

    return measure


@pytest.mark.parametrize("link", ["cd src && make && cd .. && ", "cd missing; ", "a=b; ", "ls | ", "rm -rf dist; "])
def test_work_grows_in_step_with_a_chain(work_done, link):
    assert work_done(link * 600 + "ls") < 2.1 * work_done(link * 300 + "ls")


def test_the_end_of_a_long_chain_is_still_judged(project):
    chain = "".join(f"cd d{number} && make && cd .. && " for number in range(2000))
    assert "hard reset" in check_command(chain + "git reset --hard")
    assert check_command(chain + "rm -rf dist") is None


@pytest.mark.parametrize(
    "command",
    [
        "a=xx;" + "a=$a$a;" * 40,
        "a=" + "x" * 100_000 + "; echo " + "$a " * 1000,
        "for a in 1 2 3 4; do " * 30 + "x" * 100_000 + "; done" * 30,
        "echo " + '"$(' * 5000 + "ls" + ')"' * 5000,
        "find " + "a " * 9000 + "-name b -o " * 9000 + "-name c -delete",
        "eval " * 20 + "ls",
    ],
    ids=lambda command: command[:16],
)
def test_a_command_past_a_limit_is_denied(project, command):
    assert check_command(command) == judge.TOO_COMPLEX


def test_a_command_is_denied_when_time_runs_out(project, monkeypatch):
    monkeypatch.setattr(budget, "MAX_SECONDS", -1)
    assert check_command("ls") == judge.TOO_COMPLEX


def test_a_command_is_denied_when_memory_runs_out(project, monkeypatch):
    def exhausted(*arguments):
        raise MemoryError

    monkeypatch.setattr(judge, "every_command", exhausted)
    assert check_command("ls") == judge.TOO_COMPLEX


PIECES = r"""rm -rf -r git checkout restore push : cd .. for in do done while if then fi $a ${a:-b} $( ) ( { } , ` " ' \
<<EOF EOF <<< > | || && & ; = a= ~ * find -exec {} xargs -I sudo env -S sh -c pwsh -enc cmd /c /s rd @' é""".split()


@SHARES_FIXTURES
@given(pieces=st.lists(st.sampled_from([*PIECES, " ", " ", " ", "\n", "\0"]), max_size=30), powershell=st.booleans())
def test_any_text_gets_an_answer(project, pieces, powershell):
    for separator in ("", " "):
        reason = check_command(separator.join(pieces), powershell=powershell)
        assert reason is None or reason.endswith(".")


NESTINGS = [
    "ls; {}",
    "true && {}",
    "( {} )",
    "{{ {}; }}",
    "echo $( {} )",
    "if true; then {}; fi",
    "for d in a b; do {}; done",
    "while read x; do {}; done",
    "case a in a) {};; esac",
    "{} >log 2>&1",
    "cat x | sort | head\n{}",
]


@SHARES_FIXTURES
@given(nestings=st.lists(st.sampled_from(NESTINGS), max_size=6))
def test_nesting_changes_no_verdict(project, nestings):
    harmful = "git stash clear"
    harmless = "echo 'git stash clear'"
    for nesting in nestings:
        harmful = nesting.format(harmful)
        harmless = nesting.format(harmless)
    assert "every stash" in check_command(harmful)
    assert check_command(harmless) is None
