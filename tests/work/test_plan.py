import pytest
from hypothesis import given
from hypothesis import strategies as st

import segue
from segue.guard.scope import is_in_scope, overlap
from segue.work.plan import Task
from segue.work.running.prompts import definition, definition_file
from tests.support import run


def task(id, **more):
    return f'[[task]]\nid = "{id}"\nprompt = "Do"\n' + "".join(f"{key} = {value!r}\n" for key, value in more.items())


def test_waves_follow_roles_and_dependencies(project):
    tasks = [task("docs", role="Finalization"), task("b", depends_on=["a"]), task("a", scope="src")]
    tasks += [task("c", scope="app.py"), task("look", role="discovery"), task("see", role="discovery")]
    (project / "plan.toml").write_text("\ufeff" + "".join(tasks), newline="\r\n")
    waves = segue.plan_check().waves
    assert [[each.id for each in wave] for wave in waves] == [["look", "see"], ["a", "c"], ["b"], ["docs"]]
    assert (waves[0][0].scope, waves[1][0].scope) == ((), ("src/",))
    assert "Wave 2 (core)" in run("plan", "check").stdout


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (task("a", depends_on="b") + task("b", depends_on="a"), "cycle: a -> b -> a"),
        (task("a", depends_on="bee") + task("bees"), "Did you mean bees?"),
        (task("a", depends_on="b") + task("b", role="quality"), "comes later"),
        (task("a", scope="./x") + task("b", scope="x"), "overlap: x/ and x/"),
        (task("a", scope="new/*.py") + task("b", scope="**/test_*"), "overlap"),
        (task("a", scope="../x"), "cannot be a scope"),
        (task("a", scope="*.{js,ts}"), "a comma"),
        (task("a", scope="*.[ch]"), "plan.toml:4: task.0.scope"),
        (task("a", scope="lib") + task("b", scope="lib/b.py"), "overlap"),
        ('[[task]]\nid = "a"\n' + task("b"), "task number 1 has no prompt"),
        (task("a") + task("A"), "plan.toml:5: task.1.id repeats"),
        (task("a") + task("b", scpoe="x"), "plan.toml:7: task.1.scpoe is not a setting"),
        (task("../a"), "plain name"),
        (task("a", model="big"), "needs a builder"),
        (task("a", builder="claud"), "Did you mean claude?"),
        ("", "[[task]]"),
    ],
)
def test_a_plan_that_cannot_run_is_refused(project, text, words):
    (project / "plan.toml").write_text(text)
    with pytest.raises(segue.SegueError) as failure:
        segue.plan_check()
    assert failure.value.code == "invalid_plan"
    assert words in f"{failure.value.message} {failure.value.hint}"


@pytest.mark.parametrize(
    ("pattern", "inside", "outside"),
    [
        ("src/", "src/a/b.py", "srcs/a.py"),
        ("*.py", "a.py", "src/a.py"),
        ("tests/**/test_*.py", "tests/test_a.py", "tests/a/conftest.py"),
        ("app/[id].tsx", "app/[id].tsx", "app/i.tsx"),
        ("a.txt", "a.txt", "*"),
        ("a.txt", "a.txt", "**"),
    ],
)
def test_scope(pattern, inside, outside):
    assert (is_in_scope(inside, [pattern]), is_in_scope(outside, [pattern])) == (True, False)


def paths(*names):
    return st.lists(st.sampled_from(names), min_size=1, max_size=3).map("/".join)


@given(paths("a", "b", "ab"), st.lists(paths("a", "*", "a*", "*b", "**"), min_size=2, max_size=2))
def test_patterns_that_share_a_path_overlap(path, patterns):
    assert overlap(*patterns) or not all(is_in_scope(path, [each]) for each in patterns)


def test_a_definition_is_found_in_order(project):
    def found(name, mapping=None):
        return definition(definition_file(Task("a", "Do", agent=name), project, mapping or {}))

    assert found("unknown") == found("general") != found("quality")
    (project / ".claude/agents").mkdir(parents=True)
    (project / ".claude/agents/quality.md").write_bytes(b"---\r\nname: q\r\n---\r\nThe project's")
    assert (found("quality"), found("quality", {"quality": "app.py"})) == ("The project's", "committed")


def test_a_run_with_no_builder_is_refused_before_anything_is_made(project):
    with pytest.raises(segue.SegueError, match="claude is not on the PATH"):
        segue.run("Do")
    assert segue.run_status() is None
