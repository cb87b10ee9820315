"""Which conversation gets which line."""

import json
import shutil

import pytest

import segue
from tests.history.blame.scene import SHIPPING, TOTAL, Agent, behind, commit, runs
from tests.support import answer, call, git, recorded

UNKNOWN = [(1, 3, None, None)]


def test_each_run_has_its_commit_its_prompt_and_the_message_of_its_edit(repository):
    first = Agent(repository, "Add the total").write("cart.py", TOTAL)
    commit_id = commit(repository, files={"cart.py": TOTAL}, hours_ago=4)
    second = Agent(repository, "Hello", hours_ago=3).assistant("Hello.").user("Add shipping")
    second.edit("cart.py", TOTAL, f"{TOTAL}\n{SHIPPING}").turn("Thanks")
    (repository / "cart.py").write_text(f"{TOTAL}\n{SHIPPING}TYPED_BY_HAND = 'in an editor'\n")

    blamed = segue.blame("cart.py")
    assert runs() == [(1, 3, first.id, "edit"), (4, 7, second.id, "edit"), (8, 8, None, None)]
    assert (blamed.commit, [run.commit for run in blamed.runs]) == (None, [commit_id, None, None])
    credit = blamed.runs[1].conversation
    assert (credit.prompt, credit.show) == ("Add shipping", f"segue show {second.id[-12:]} --at 3")
    assert segue.read(credit.id, at=credit.message).messages[0].parts[0].name == "Edit"
    assert runs(lines=(3, 5)) == [(3, 3, first.id, "edit"), (4, 5, second.id, "edit")]
    assert runs(commit="HEAD") == [(1, 3, first.id, "edit")]


@pytest.mark.parametrize(
    "act",
    [
        lambda agent: agent.write("cart.py", TOTAL, is_error=True),
        lambda agent: agent.assistant(call("never-ended", "Write", file_path="cart.py", content=TOTAL)),
        lambda agent: agent.read("cart.py", TOTAL),
        lambda agent: agent.shell("cat cart.py", TOTAL),
        lambda agent: agent.shell(f"grep -Ff - cart.py <<EOF\n{TOTAL}EOF", TOTAL),
        lambda agent: agent.shell(f"cat > cart.py <<EOF\n{TOTAL}EOF", "The user refused", is_error=True),
        lambda agent: agent.edit("cart.py", TOTAL, TOTAL + SHIPPING),
        lambda agent: agent.read("cart.py", TOTAL).write("cart.py", TOTAL + SHIPPING),
    ],
)
def test_a_call_that_did_not_add_a_line_gets_no_credit(repository, act):
    act(Agent(repository))
    commit(repository, files={"cart.py": TOTAL})
    assert (runs(), behind()) == (UNKNOWN, [])


def test_a_file_that_was_taken_out_of_the_index_keeps_its_history(repository):
    git(repository, "rm", "-q", "--cached", "README.md")
    assert segue.blame("README.md").runs[0].commit == git(repository, "rev-parse", "HEAD")


@pytest.mark.parametrize("tool", ["claude", "codebuddy", "codex", "copilot", "gemini", "pi", "qwen"])
def test_the_edits_that_a_real_tool_recorded(repository, home, tool):
    recorded(tool, "tools", home)
    (repository / "total.py").write_text("def total(xs):\n    return sum(xs)\n")
    credit = segue.blame("total.py", lines=(2, 2)).runs[0].conversation
    assert (credit.tool, credit.rule) == (tool, "edit")
    assert "return sum(xs)" in str(segue.read(credit.id, at=credit.message).messages[0])


def test_an_edit_after_the_commit_gets_no_credit(repository):
    commit(repository, files={"cart.py": TOTAL}, hours_ago=6)
    Agent(repository, hours_ago=5).write("cart.py", TOTAL)
    assert runs() == UNKNOWN


def test_a_whole_file_write_does_not_take_an_earlier_edits_lines(repository):
    first = Agent(repository, hours_ago=5).write("cart.py", TOTAL)
    second = Agent(repository, hours_ago=4).write("cart.py", TOTAL + SHIPPING)
    commit(repository, files={"cart.py": TOTAL + SHIPPING})
    assert runs() == [(1, 3, first.id, "edit"), (4, 6, second.id, "edit")]


def test_a_short_line_counts_only_inside_a_run(repository):
    agent = Agent(repository).write("cart.py", f"{TOTAL}    pass\n")
    commit(repository, files={"cart.py": f"{TOTAL}    pass\n{SHIPPING}    pass\n"})
    assert runs() == [(1, 4, agent.id, "edit"), (5, 8, None, None)]


def test_an_edit_to_part_of_a_short_line_is_found_through_what_was_read(repository):
    commit(repository, files={"cart.py": f"TAX = 7\n{TOTAL}"}, hours_ago=9)
    agent = Agent(repository).read("cart.py", f"TAX = 7\n{TOTAL}").edit("cart.py", "7", "19")
    commit(repository, files={"cart.py": f"TAX = 19\n{TOTAL}"})
    assert runs() == [(1, 1, agent.id, "edit"), (2, 4, None, None)]


@pytest.mark.parametrize(
    "command",
    [
        f"mkdir -p src && cat > src/cart.py <<'EOF'\n{TOTAL}EOF",
        f'cat <<-"END" >> "src/cart.py"\n{TOTAL}\tEND\npytest',
        f"cat <<EOF | tee -a src/cart.py\n{TOTAL}EOF",
        f"python3 - <<'PY'\nopen('src/cart.py', 'w').write('''\n{TOTAL}''')\nPY",
        "apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: src/cart.py\n"
        + "".join(f"+{line}\n" for line in TOTAL.splitlines())
        + "*** End Patch\nEOF",
    ],
)
def test_a_here_document_is_an_edit(repository, command):
    agent = Agent(repository).shell(command, "")
    commit(repository, files={"src/cart.py": TOTAL})
    assert runs("src/cart.py") == [(1, 3, agent.id, "edit")]


def test_a_patch_that_also_moves_and_deletes_files(repository):
    added = "".join(f"+{line}\n" for line in TOTAL.splitlines())
    headers = "*** Delete File: gone.py\n*** Update File: old.py\n*** Move to: cart.py"
    patch = f"*** Begin Patch\n{headers}\n@@\n{added}*** End Patch"
    agent = Agent(repository).assistant(call("1", "apply_patch", patch=patch)).user([answer("1", "Success")])
    commit(repository, files={"cart.py": TOTAL})
    assert runs() == [(1, 3, agent.id, "edit")]


@pytest.mark.parametrize(
    "saved",
    [
        TOTAL.replace("\n", "\r\n").encode(),
        TOTAL.encode("utf-8-sig"),
        TOTAL.replace("    ", "\t").rstrip().encode(),
    ],
)
def test_line_endings_and_indentation_make_no_difference(repository, saved):
    agent = Agent(repository).write("cart.py", TOTAL)
    (repository / "cart.py").write_bytes(saved)
    assert runs() == [(1, 3, agent.id, "edit")]
    commit(repository)
    assert (runs(), behind()) == ([(1, 3, agent.id, "edit")], [(agent.id, 3, "edit")])


@pytest.mark.parametrize("name", ["my cart.py", "café 项目.py", "-L[1]*.py", ":(top)x.py"])
def test_unusual_file_names(repository, name):
    agent = Agent(repository).write(name, TOTAL)
    commit(repository, files={name: TOTAL})
    assert (runs(name), behind()) == ([(1, 3, agent.id, "edit")], [(agent.id, 3, "edit")])


def test_a_file_renamed_before_or_after_its_commit(repository):
    agent = Agent(repository).write("basket.py", TOTAL).write("post.py", SHIPPING)
    commit(repository, files={"basket.py": TOTAL, "shipping.py": SHIPPING}, hours_ago=2)
    git(repository, "mv", "basket.py", "cart.py")
    assert runs() == [(1, 3, agent.id, "edit")]
    commit(repository)
    assert (runs(), runs("shipping.py")) == ([(1, 3, agent.id, "edit")], [(1, 3, agent.id, "moved")])


def test_a_squash_of_old_work_names_each_conversation(repository):
    line = "FREE_SHIPPING_FROM = 50\n"
    small = Agent(repository, hours_ago=900).edit("cart.py", "", line)
    large = Agent(repository, hours_ago=800).edit("cart.py", "", TOTAL)
    commit(repository, "Add the cart (#12)", {"cart.py": line + TOTAL})
    assert behind() == [(large.id, 3, "edit"), (small.id, 1, "edit")]


def test_an_amend_takes_in_an_edit_after_the_authors_time(repository):
    commit(repository, hours_ago=6)
    agent = Agent(repository, hours_ago=5).write("cart.py", TOTAL)
    commit(repository, files={"cart.py": TOTAL}, options=["--amend"])
    assert runs() == [(1, 3, agent.id, "edit")]


@pytest.mark.parametrize("folder", ["/Users/someone/code/shop", "C:\\Users\\someone\\shop"])
def test_a_teammates_paths(repository, folder):
    agent = Agent(folder).write("src\\cart.py" if "\\" in folder else "src/cart.py", TOTAL)
    commit(repository, files={"src/cart.py": TOTAL})
    assert runs("src/cart.py") == [(1, 3, agent.id, "edit")]


def test_a_worktree_counts_and_another_project_does_not(repository):
    worktree = repository.parent / "worktree"
    git(repository, "worktree", "add", "-q", worktree)
    other = repository.parent / "other"
    git(repository.parent, "init", "-q", other)
    commit(other)
    agent = Agent(worktree).write("cart.py", TOTAL)
    Agent(other, hours_ago=3).write("cart.py", TOTAL)
    commit(repository, files={"cart.py": TOTAL})
    assert runs() == [(1, 3, agent.id, "edit")]
    git(repository, "worktree", "remove", worktree)
    assert runs() == [(1, 3, agent.id, "edit")]


def test_a_file_of_the_same_name_in_a_subfolder_is_another_file(repository):
    line = "FREE_SHIPPING_FROM = 50\n"
    agent = Agent(repository).write("docs/cart.py", line)
    commit(repository, files={"cart.py": line, "docs/cart.py": line})
    assert (runs(), runs("docs/cart.py")) == ([(1, 1, None, None)], [(1, 1, agent.id, "edit")])


def test_a_sub_agent_is_named_with_its_parent(repository):
    parent = Agent(repository)
    helper = Agent(repository, id=parent.id + "-helper").write("cart.py", TOTAL)
    records = [json.loads(line) for line in helper.path.read_text().splitlines()]
    helper.path.unlink()
    file = parent.path.with_suffix("") / "subagents/agent-a1.jsonl"
    file.parent.mkdir(parents=True)
    file.write_text("".join(json.dumps(one | {"isSidechain": True, "sessionId": parent.id}) + "\n" for one in records))
    commit(repository, files={"cart.py": TOTAL})
    (credit,) = segue.blame_commit("HEAD").conversations
    assert (credit.id, credit.parent) == ("agent-a1", parent.id)


@pytest.mark.parametrize("fork_id", ["00000000-0000-4000-8000-000000000000", "ffffffff-0000-4000-8000-000000000000"])
def test_a_fork_does_not_take_its_sources_edits(repository, fork_id):
    source = Agent(repository).write("cart.py", TOTAL)
    records = [json.loads(line) for line in source.path.read_text().splitlines()]
    records[1]["message"]["usage"] = {"input_tokens": 5, "output_tokens": 5}
    fork = [json.dumps(record | {"sessionId": fork_id, "requestSessionId": source.id}) + "\n" for record in records]
    source.path.with_stem(fork_id).write_text("".join(fork))
    source.turn("The source went on, so its file is the newer")
    commit(repository, files={"cart.py": TOTAL})
    assert runs() == [(1, 3, source.id, "edit")]


@pytest.mark.parametrize("tool", ["codex", "gemini", "pi"])
def test_a_copy_does_not_take_its_sources_edits_even_when_the_source_is_gone(repository, home, tool):
    for folder in (".codex", ".gemini", ".pi/agent"):
        (home / folder).mkdir(parents=True)
    source = Agent(repository).write("cart.py", TOTAL).assistant("Done.")
    copy = segue.copy(source.id, tool)
    (repository / "cart.py").write_text(TOTAL)
    assert runs() == [(1, 3, source.id, "edit")]

    shutil.rmtree(home / ".claude")
    credit = segue.blame("cart.py").runs[0].conversation
    assert (credit.tool, credit.id, credit.message) == ("claude", source.id, None)
    assert copy.id[-8:] in credit.show


def test_a_copy_is_credited_with_its_own_later_edit(repository, home):
    (home / ".codex").mkdir()
    source = Agent(repository).write("cart.py", TOTAL).assistant("Done.")
    copy = segue.copy(segue.copy(source.id, "codex").id, "claude")
    (path,) = home.glob(f".claude/projects/*/{copy.id}.jsonl")
    resumed = Agent(repository, id="scratch", hours_ago=0)
    resumed.path.unlink()
    resumed.id, resumed.path = copy.id, path
    resumed.last = [json.loads(line) for line in path.read_text().splitlines() if '"uuid"' in line][-1]["uuid"]
    resumed.user("Add shipping").edit("cart.py", "", SHIPPING)
    (repository / "cart.py").write_text(TOTAL + SHIPPING)
    assert runs() == [(1, 3, source.id, "edit"), (4, 6, copy.id, "edit")]
    source.path.unlink()
    assert runs() == [(1, 3, source.id, "edit"), (4, 6, copy.id, "edit")]


def test_a_file_of_one_repeated_line_is_not_compared_with_itself_at_every_distance(repository):
    text = "print('the same line, again and again')\n" * 20_000
    agent = Agent(repository).write("cart.py", TOTAL + text)
    (repository / "cart.py").write_text(TOTAL + text)
    assert runs() == [(1, 20_003, agent.id, "edit")]


def test_a_teammates_archived_conversation(repository, home, tmp_path):
    remote = tmp_path / "archive.git"
    git(tmp_path, "init", "-q", "--bare", remote)
    segue.archive_init(str(remote))
    agent = Agent("/Users/someone/shop").write("cart.py", TOTAL).assistant("Done.")
    segue.archive_push(agent.id, confirm=True)
    agent.path.unlink()
    commit(repository, files={"cart.py": TOTAL})
    credit = segue.blame("cart.py").runs[0].conversation
    assert (credit.tool, credit.id, credit.rule, credit.prompt) == ("claude", agent.id, "edit", "Add the total")


def test_an_old_edit_with_one_matching_line_gets_no_credit_before_the_commit_or_after(repository):
    line = "from decimal import Decimal\n"
    Agent(repository, hours_ago=1000).write("cart.py", line + SHIPPING)
    (repository / "cart.py").write_text(line)
    assert runs() == [(1, 1, None, None)]
    commit(repository)
    assert runs() == [(1, 1, None, None)]
