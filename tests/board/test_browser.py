"""Each page does its job in a real Chromium, and nothing in a conversation runs or loads there."""

import os
import re
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.rig.browser import running_board

PATIENCE = 30_000  # milliseconds
expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """The demo's board. Afterwards, its own home must be gone and the user's home untouched."""
    home = tmp_path_factory.mktemp("user")
    scratch = tmp_path_factory.mktemp("scratch")
    with running_board(home, "--demo", "--no-open", variables={"TMPDIR": str(scratch)}) as board:
        assert len(os.listdir(scratch)) == 1
        yield board
    assert os.listdir(scratch) == []
    assert [path for path in Path(home).rglob("*") if path.is_file()] == []


@pytest.fixture(scope="module")
def window(browser):
    """One browser window, in which each test opens a tab. A window costs a second of processor time."""
    with browser.new_context(permissions=["clipboard-read", "clipboard-write"]) as context:
        context.set_default_timeout(PATIENCE)
        context.new_page()  # the window would close with its last tab
        yield context


@pytest.fixture
def tab(window):
    """An empty tab that has no cookie."""
    window.clear_cookies()
    with window.new_page() as page:
        yield page


@pytest.fixture
def visit(tab):
    """`visit(board, path)` opens a page with the token. A script error or a request elsewhere fails the test."""
    faults = []
    hosts = set()
    tab.on("pageerror", lambda error: faults.append(error.message))
    tab.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
    tab.on("request", lambda request: hosts.add(urlsplit(request.url).hostname))

    def open_page(board, path="/"):
        separator = "&" if "?" in path else "?"
        tab.goto(f"{board.origin}{path}{separator}{urlsplit(board.url).query}")
        tab.faults = faults
        return tab

    yield open_page
    assert faults == []
    assert hosts == {"127.0.0.1"}


def open_thread(page, title):
    page.locator("#threads").get_by_role("link", name=title).click()


def test_home_shows_quota_agents_runs_and_threads(visit, demo):
    page = visit(demo)
    expect(page.locator(".tile", has_text="Claude Code")).to_contain_text(
        re.compile(r"limited until.*100%.*resets in 1h", re.S)
    )
    expect(page.locator("#running")).to_contain_text("The basket's button")
    expect(page.locator("#threads li").first).to_contain_text(re.compile("Invoice totals.*Claude Code→Codex", re.S))
    page.locator("#waiting").get_by_role("link").click()
    expect(page.locator("#task-refunds")).to_contain_text("The builder asks: Should a refund")


def test_search_answers_as_you_type_and_the_address_keeps_the_query(visit, demo):
    page = visit(demo, "/search")
    results = page.locator("#results li")
    page.keyboard.type("NameErr")
    expect(results.locator("mark")).to_have_text(["NameError"])
    expect(page).to_have_url(f"{demo.origin}/search?q=NameErr")

    page.get_by_label("Tool").select_option("pi")
    expect(page.get_by_text("Nothing found")).to_be_visible()
    page.reload()
    expect(page.get_by_label("Tool")).to_have_value("pi")
    page.get_by_label("Tool").select_option("codex")
    expect(results).to_have_count(1)

    page.get_by_role("searchbox").press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator(".target .output")).to_contain_text("NameError")
    expect(page.locator(".target .output")).to_be_in_viewport()
    expect(page.locator(".switch")).to_have_count(1)  # the hit opens in its whole thread


def test_a_thread_is_shown_whole_and_can_be_resumed(visit, demo):
    page = visit(demo)
    open_thread(page, "Invoice totals")
    expect(page.locator(".switch")).to_have_text(re.compile(r"Switched from Claude Code to Codex\s+at a usage limit"))
    expect(page.locator(".headings").first.locator("li")).to_have_text(
        [re.compile(text) for text in ("Invoice", "Switched", "Carry")]
    )
    expect(page.locator(".prose td strong")).to_have_text("30.30")
    expect(page.locator(".diff .removed").last).to_have_text("return sum(amounts)")
    expect(page.locator(".diff .added .k").first).to_have_text("def")

    output = page.get_by_text("1 failed, 6 passed")
    expect(output).to_be_hidden()
    page.get_by_text("pytest -q tests/test_invoice.py").first.click()
    expect(output).to_be_visible()

    page.get_by_text("Resume in").click()
    page.locator(".command", has_text="segue to pi").get_by_role("button").click()
    expect(page.get_by_text("Copied")).to_be_visible()
    assert re.fullmatch(r"segue to pi [0-9a-f-]{36}", page.evaluate("navigator.clipboard.readText()"))
    page.keyboard.press("Escape")

    page.locator(".prompt").last.locator(".permalink").click()
    page.reload()
    expect(page.locator(".target")).to_contain_text("Carry on from where")

    page.get_by_role("link", name="Open the sub-agent").click()
    expect(page.locator(".reply")).to_contain_text("There are two callers.")
    expect(page.get_by_role("link", name="Open its parent")).to_be_visible()


def test_a_long_thread_loads_as_you_scroll_and_follows_new_messages(visit, planted):
    page = visit(planted, f"/thread/claude/{planted.long.id}")
    expect(page.locator(".thread-head")).to_contain_text("5,000 messages")
    expect(page.locator("#m0")).to_be_in_viewport()
    expect(page.locator("#m100")).to_have_count(0)
    for _ in range(2):
        loaded = page.locator(".chunk").count()
        page.evaluate("scrollTo(0, document.body.scrollHeight)")
        expect(page.locator(".chunk").nth(loaded)).to_be_attached()
    expect(page.locator("#m100")).to_contain_text("Question 25.")

    page.locator('#outline a[data-message="m4000"]').click()
    expect(page.locator("#m3996")).to_contain_text("Question 999.")  # loaded above, without moving the page
    expect(page.locator(".target")).to_contain_text("Question 1000.")
    expect(page.locator(".target")).to_be_in_viewport()

    page.get_by_role("link", name="Go to the end").click()
    expect(page.get_by_text("Answer 1249.")).to_be_in_viewport()
    planted.long.turn("One more question.", "One more answer.")
    expect(page.get_by_text("One more answer.")).to_be_in_viewport()


def test_usage_charts_add_up_to_their_table(visit, demo):
    page = visit(demo, "/usage")
    total = page.locator("#total-cost").inner_text()
    expect(page.locator("#table-day tfoot td").last).to_have_text(total)
    for by in ("tool", "model", "project"):
        shares = page.locator(f"#chart-{by} strong").all_inner_texts()
        assert sum(float(share[1:]) for share in shares) == pytest.approx(float(total[1:]), abs=0.03)
    expect(page.locator(".days .day")).to_have_count(30)
    expect(page.locator("#limits li")).to_have_count(3)

    page.get_by_text("7 days").click()
    page.get_by_label("Measure").get_by_text("Tokens").click()
    expect(page.locator(".days .day")).to_have_count(7)
    expect(page.locator(".days .limit")).to_have_count(1)
    expect(page.locator("#chart-tool strong").first).to_have_text(re.compile(r"[\d.]+M"))


def test_a_run_updates_live_and_keeps_what_is_unfolded(visit, demo):
    page = visit(demo, "/runs")
    done = page.locator("#task-csv-writer")
    expect(done).to_contain_text(re.compile(r"\$1\.22.*usage limit.*took over with the conversation", re.S))
    expect(page.locator("#task-docs")).to_contain_text("Describe the export")
    expect(page.locator("#task-download-button [aria-current]")).to_have_text("building")
    expect(page.get_by_text("FAILED tests/test_views.py")).to_be_visible()
    done.get_by_text("Review", exact=True).click()
    done.get_by_text("Diff", exact=True).click()
    expect(done.locator(".diff .added")).to_have_count(10)

    activity = page.locator("#task-download-button .turn-detail")
    expect(activity).not_to_have_text(activity.inner_text())
    expect(done.get_by_text("Name the columns")).to_be_visible()
    expect(done.locator(".diff")).to_be_visible()

    expect(page.locator("#lease")).to_contain_text("Codex leads")
    expect(page.locator("#mail")).to_contain_text(re.compile("1 unread for claude.*The CSV writer is merged", re.S))
    expect(page.locator("#jobs")).to_contain_text("running")
    assert not re.search("demo-private-alias|5e551011", page.content())


def test_a_line_of_a_file_leads_to_its_edit(visit, demo):
    page = visit(demo, "/files")
    page.locator(".menu summary").click()
    page.get_by_role("link", name="~/shop").click()
    page.get_by_role("searchbox").fill("invoice")
    page.get_by_role("link", name="billing/invoice.py").click()
    expect(page.locator(".blame-run", has_text="import ROUND_HALF_UP").locator(".margin")).to_contain_text("Codex")
    page.locator(".line", has_text="gross.quantize").get_by_role("link").click()
    expect(page.locator(".target .added", has_text="gross.quantize")).to_be_in_viewport()


def test_keys_themes_and_a_narrow_window(visit, demo):
    page = visit(demo)
    body = page.locator("body")
    expect(body).to_have_css("background-color", "rgb(247, 247, 245)")
    page.keyboard.press("t")
    page.keyboard.press("j")
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile("/runs/"))
    expect(body).to_have_css("background-color", "rgb(18, 19, 23)")

    page.set_viewport_size({"width": 360, "height": 700})
    for key, path in {"u": "/usage", "r": "/runs", "f": "/files", "h": "/"}.items():
        page.wait_for_load_state()
        page.keyboard.type(f"g{key}")
        page.wait_for_url(demo.origin + path)
        assert page.evaluate("document.documentElement.scrollWidth") == 360, path
    open_thread(page, "Invoice totals")
    page.wait_for_load_state()
    page.get_by_role("button", name="Outline").click()
    page.locator("#outline").get_by_text("Carry on").click()
    expect(page.locator(".target")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_the_token_leaves_the_address_and_a_browser_without_the_cookie_is_refused(visit, planted):
    page = visit(planted)
    expect(page).to_have_url(f"{planted.origin}/")
    assert page.evaluate("document.cookie") == ""
    assert page.reload().status == 200
    page.context.clear_cookies()
    assert page.reload().status == 403
    expect(page.get_by_role("heading")).to_have_text("The board is locked")


def test_a_link_from_another_site_reaches_the_page_in_one_more_click(visit, planted):
    page = visit(planted)
    page.goto("about:blank")
    page.set_content(f'<a href="{planted.origin}/runs">A note</a>')
    page.get_by_role("link").click()
    page.get_by_role("link", name="continue to the page").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Runs")


def test_another_host_name_is_refused(tab, planted):
    url = planted.url.replace("127.0.0.1", "other.localhost")  # Chromium takes any name under localhost for loopback
    assert tab.goto(url).status == 403


def test_nothing_in_a_conversation_runs_loads_or_links_to_a_script(visit, planted):
    page = visit(planted, f"/thread/claude/{planted.markup.id}")
    page.keyboard.press("e")
    expect(page.locator(".reply .prose p").first).to_have_text(planted.markup_text)
    assert page.locator(".prose a[href]").evaluate_all("links => links.map(a => a.href)") == [
        "https://example.com/docs"
    ]
    expect(page.locator(".no-image")).to_have_text(
        ["Image not shown: image/svg+xml", "Image not loaded: a remote picture"]
    )

    real_picture, svg_called_png = page.locator("main img").all()
    expect(real_picture).to_have_js_property("naturalWidth", 8)
    assert page.request.get(planted.origin + svg_called_png.get_attribute("src")).status == 404

    paths = [urlsplit(page.url).path, "/", "/search?q=onerror", "/runs", f"/file/{planted.key}/page.html"]
    for path in paths:
        page.goto(planted.origin + path)
        expect(page.locator("main")).to_contain_text("onerror=window.ran=1")
        expect(page.locator("main :is(script, [onerror], [href^='javascript' i])")).to_have_count(0)
        assert page.evaluate("window.ran") is None


def test_the_policy_stops_a_script_that_reached_the_page(visit, planted):
    page = visit(planted)
    with page.expect_console_message(lambda message: "Content Security" in message.text):
        page.evaluate("document.body.append(Object.assign(document.createElement('script'), {text: 'window.ran=1'}))")
    assert page.evaluate("window.ran") is None
    page.faults.clear()


def test_secrets_private_context_and_untracked_files_are_withheld(visit, planted):
    page = visit(planted, f"/thread/claude/{planted.secrets.id}")
    expect(page.locator(".prompt")).to_contain_text(re.compile("<REDACTED:DEPLOY_TOKEN>.*<REDACTED:context>", re.S))
    expect(page.locator("#outline")).to_contain_text("Deploy with")
    assert [text for text in planted.hidden if text in page.content()] == []

    page.goto(f"{planted.origin}/file/{planted.key}/settings.py")
    expect(page.get_by_role("status")).to_have_count(0)  # the blame has arrived
    expect(page.locator("#L8 > span")).to_have_text("LAST = 8")  # the key's lines are hidden, and still counted
    assert [text for text in planted.hidden if text in page.locator("main").inner_text()] == []
    page.goto(f"{planted.origin}/file/{planted.key}/untracked.txt")
    expect(page.get_by_role("alert").last).to_contain_text("not a tracked file")
