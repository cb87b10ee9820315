import asyncio

import pytest

import segue
from segue.history.filters import checked_filters
from segue.history.live_search import Browser
from segue.picker import views
from segue.picker.app import Picker
from tests.rig.model import Reply
from tests.support import ClaudeFile

SECRET = "ghp_" + "aB3dE6gH9" * 4


@pytest.fixture
def files(workspace, home, monkeypatch):
    monkeypatch.chdir(workspace)
    (home / ".codex").mkdir()
    heron = ClaudeFile(workspace).user("Count the [bold]herons").shell("make", f"{SECRET}\nerror TS2304 here")
    heron.assistant("Limit", isApiErrorMessage=True, error="rate_limit")
    return heron, ClaudeFile("/elsewhere").turn("Feed the otters").turn("Again").turn("And again")


def drive(*keys, size=(80, 24), without=(), dates=False, **typed_filters):
    """Press keys, waiting each time until the screen has caught up. Returns the app."""

    async def session():
        filters = checked_filters(**typed_filters)
        browser = Browser()
        browser.narrow(filters, without)
        app = Picker(browser, filters, without, dates)
        async with app.run_test(size=size) as pilot:
            for key in [None, *keys]:
                await pilot.press(*[key] if key else [])
                await pilot.pause()
                while app.is_running and any(
                    each.is_running and not each.name.startswith("action") for each in app.workers
                ):
                    await pilot.pause(0.02)
                    await pilot.pause()
        return app

    return asyncio.run(session())


def rows(app):
    return [views.row(item.about, []).plain for item in app.items]


def test_it_opens_on_the_newest_with_age_size_and_limit(files):
    otters, herons = rows(drive())
    assert "Feed the otters" in otters
    assert herons.split()[:2] == ["claude", "59m"]
    assert all(words in herons for words in (" kB ", "project", "[limit] Count the [bold]herons"))


def test_typing_searches_and_the_preview_marks_the_match(files):
    app = drive(*"ts23")
    assert [item.about.id for item in app.items] == [files[0].id]
    preview = app.preview.content
    assert [preview.plain[span.start : span.end] for span in preview.spans if span.style == views.MATCH] == ["TS2304"]
    assert "usage limit" in preview.plain
    assert SECRET not in preview.plain


def test_filters(files):
    segue.copy(files[0].id, "codex")
    assert [item.about.tool for item in drive("ctrl+t", "down", "down", "enter").items] == ["codex"]
    assert [item.about.id for item in drive("ctrl+f", "down", "down", "enter").items] == [files[1].id]


@pytest.mark.parametrize(
    ("keys", "tool"), [(["enter"], "claude"), (["ctrl+o", "enter"], "codex"), (["ctrl+o", "escape", "enter"], "claude")]
)
def test_enter_resumes_and_one_key_chooses_another_tool(files, keys, tool):
    item, chosen, _ = drive("down", *keys).return_value
    assert (item.about.id, chosen) == (files[0].id, tool)


def test_with_nothing_to_choose_enter_does_nothing():
    assert drive("enter", "ctrl+o", "escape").return_value is None


@pytest.mark.real
@pytest.mark.parametrize("size", [(80, 24), (160, 40)])
def test_from_a_search_to_the_real_codex(files, cli, terminal, model, size):
    cli("codex")
    screen = terminal(["segue"], size=size)
    screen.wait_for("2 found")
    screen.send("TS2304")
    screen.wait_for("1 found")
    assert "Open in" in screen.wait_for("error TS2304 here")
    screen.send("C-o")
    screen.wait_for("Carry on in")
    screen.send("Enter")
    screen.wait_for("Ask Codex")
    model.script(Reply("Going on."))
    screen.submit("Go on")
    screen.wait_for("Going on.")
    assert any("error TS2304 here" in item.text for item in model.seen())


def test_a_thread_is_one_row_with_its_route(files):
    segue.copy(files[0].id, "codex")
    _, herons = rows(drive())
    assert herons.startswith("codex")
    assert "(claude > codex) Count the" in herons


@pytest.mark.parametrize(("keys", "tool"), [(["enter"], "codex"), (["down", "enter"], "claude")])
def test_a_hit_in_an_earlier_member_asks_where_to_carry_on(files, keys, tool):
    segue.copy(files[0].id, "codex")
    assert drive(*"ts23", "enter", *keys).return_value.tool == tool


def test_it_asks_before_opening_another_folder(files, home, monkeypatch):
    monkeypatch.chdir(home)
    assert drive("down", "enter", "escape").return_value is None
    assert drive("down", "enter", "enter").return_value.here is False
    assert Browser().ready(*drive("down", "enter", "down", "enter").return_value).workspace == str(home)


def test_filters_from_the_command_line_narrow_the_list_and_the_search(files):
    heron, otter = files
    otter.user("More herons", gitBranch="feeding")
    assert [item.about.id for item in drive(*"herons", branch="feeding").items] == [otter.id]
    app = drive(without=["otters"], dates=True)
    assert [item.about.id for item in app.items] == [heron.id]
    assert f"{heron.at.astimezone():%Y-%m-%d}" in app.rows.get_option_at_index(0).prompt.plain
