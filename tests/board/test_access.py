"""Who reaches the board, and what it hands out, as seen over plain HTTP."""

import http.client
import os
import re
import socket
import subprocess
import sys
from contextlib import closing
from urllib.parse import quote, urlsplit

import psutil
import pytest
from markupsafe import Markup

import segue
from segue.board.addresses import project_key
from tests.rig.browser import running_board
from tests.rig.machine import wait_until
from tests.support import run_json, snapshot

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the fixtures need git and links")
NOBODY = 65_534


def ask(board, path, method="GET", sock=None, **headers):
    """Send a path exactly as it is written. The response's text is in `text`."""
    with closing(http.client.HTTPConnection(urlsplit(board.origin).netloc)) as connection:
        connection.sock = sock
        connection.request(method, path, headers={name.replace("_", "-"): value for name, value in headers.items()})
        response = connection.getresponse()
        response.text = response.read().decode(errors="replace")
        return response


def entrance(board):
    return board.url.removeprefix(board.origin)


@pytest.fixture
def get(planted):
    cookie = ask(planted, entrance(planted)).getheader("Set-Cookie").partition(";")[0]
    return lambda path, method="GET", **headers: ask(planted, path, method, Cookie=cookie, **headers)


def pages(planted):
    thread = f"claude/{planted.secrets.id}"
    return [
        "/",
        "/search",
        "/search?q=deploy",
        f"/thread/{thread}",
        f"/messages/{thread}?start=0",
        f"/outline/{thread}",
        f"/facts/{thread}",
        f"/text/{thread}?message=3",
        f"/text/{thread}?message=4",
        "/usage",
        "/runs",
        f"/diff/{planted.key}/run-1/deploy",
        "/files",
        f"/file/{planted.key}/settings.py",
        f"/blame/{planted.key}/settings.py",
        "/static/board.js",
    ]


def test_the_address_leads_to_the_threads_and_sets_a_cookie_that_is_not_the_token(planted):
    response = ask(planted, entrance(planted))
    token = planted.url.partition("=")[2]
    assert response.status == 200
    assert "Question 0." in response.text
    assert response.getheader("Set-Cookie").endswith("; HttpOnly; Path=/; SameSite=Strict")
    assert len(token) >= 43
    assert token not in response.text + str(response.getheaders())


def test_nothing_is_served_without_the_token(planted):
    cookie_name = f"segue-board-{urlsplit(planted.origin).port}"
    for path in [*pages(planted), "/?token=", "/?token=wrong", "/?token=%C3%A9%FF", entrance(planted)[:-1], "/nothing"]:
        for cookie in ("", f"{cookie_name}=", f"{cookie_name}=wrong"):
            response = ask(planted, path, Cookie=cookie)
            assert (response.status, response.getheader("Set-Cookie")) == (403, None), path
            assert "The board is locked" in response.text


@pytest.mark.parametrize("host", ["example.com", "example.com:{}", "127.0.0.1.example.com:{}", "127.0.0.1:1", ""])
def test_another_host_name_is_refused_even_with_the_token(planted, host):
    response = ask(planted, entrance(planted), Host=host.format(urlsplit(planted.origin).port))
    assert (response.status, response.getheader("Set-Cookie")) == (403, None)


def test_localhost_is_the_boards_other_name(planted):
    assert ask(planted, entrance(planted), Host=f"localhost:{urlsplit(planted.origin).port}").status == 200


def test_only_loopback_is_listened_on(planted):
    connections = psutil.Process(planted.process.pid).net_connections()
    assert [each.laddr.ip for each in connections if each.status == psutil.CONN_LISTEN] == ["127.0.0.1"]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux says who made a connection")
def test_another_user_is_refused_even_with_the_token(planted):
    own_user = os.geteuid()
    try:
        os.seteuid(NOBODY)
    except OSError:
        pytest.skip("only root can make a socket as another user")
    try:
        sock = socket.socket()
    finally:
        os.seteuid(own_user)
    sock.connect(("127.0.0.1", urlsplit(planted.origin).port))
    response = ask(planted, entrance(planted), sock=sock)
    assert (response.status, response.getheader("Set-Cookie")) == (403, None)
    assert "another user" in response.text


@pytest.mark.parametrize("site", ["same-site", "cross-site"])
def test_another_page_may_link_to_the_board_but_not_load_from_it(get, site):
    assert get("/", Sec_Fetch_Site=site, Sec_Fetch_Dest="document").status == 200
    for destination in ("empty", "script", "image", "iframe"):
        assert get("/", Sec_Fetch_Site=site, Sec_Fetch_Dest=destination).status == 403


def test_every_answer_has_a_strict_policy(planted, get):
    responses = [get("/"), get("/nothing"), get("/static/icon.svg"), get("/", "POST"), ask(planted, "/")]
    for response in responses:
        policy = response.getheader("Content-Security-Policy")
        assert "default-src 'none'; script-src 'self';" in policy
        assert "frame-ancestors 'none'" in policy
        assert not any(word in policy for word in ("unsafe", "*", "data:", "http"))
        assert response.getheader("Referrer-Policy") == "no-referrer"
        assert response.getheader("X-Content-Type-Options") == "nosniff"
    assert responses[0].getheader("Cache-Control") == "no-store"


def test_no_page_has_a_secret_or_private_context_and_none_changes_a_store(planted, get):
    before = snapshot(planted.home / ".claude") | snapshot(planted.project)
    for path in pages(planted):
        response = get(path)
        assert response.status == 200, path
        shown = response.text + Markup(response.text).striptags()  # highlighting may split a secret among tags
        assert [text for text in planted.hidden if text in shown] == [], path
        assert {get(path, method).status for method in ("POST", "PUT", "PATCH", "DELETE")} == {405}
    assert snapshot(planted.home / ".claude") | snapshot(planted.project) == before

    whole_output = get(f"/text/claude/{planted.secrets.id}?message=3")
    assert whole_output.getheader("Content-Type").startswith("text/plain")
    assert "<REDACTED:DEPLOY_TOKEN>" in whole_output.text
    assert "<REDACTED:context>" in whole_output.text


def test_only_tracked_files_of_known_projects_are_served(planted, get):
    outside = str(planted.home / "stranger/notes.txt")
    refused = ["untracked.txt", ".git/config", "to-untracked", "to-outside", "docs/guide.md", "*.py", "", "a%00b"]
    refused += ["../stranger/notes.txt", "%2e%2e%2fstranger/notes.txt", outside, quote(outside, safe="")]
    paths = [f"/{page}/{planted.key}/{name}" for page in ("file", "blame") for name in refused]
    paths += [f"/file/{planted.stranger_key}/notes.txt", f"/files/{planted.stranger_key}", "/static/..%2fapp.py"]
    for path in paths:
        response = get(path)
        assert response.status == 404, path
        assert "never committed" not in response.text
    assert "untracked.txt" not in get(f"/files/{planted.key}").text


def test_a_file_with_an_odd_name_and_encoding_is_shown(planted, get):
    path = f"/file/{planted.key}/{quote('café #1?.txt')}"
    assert f'href="{path}"' in get("/files").text
    assert "<span>caf\ufffd</span>" in get(path).text
    assert "inside.txt" in get(f"/files/{planted.key}?folder=+spaced+").text


def test_a_thread_cannot_be_opened_by_its_path(planted, get):
    assert get(f"/thread/claude/{quote(str(planted.secrets.path), safe='')}").status == 404


@pytest.mark.parametrize(
    ("path", "status", "words"),
    [
        ("/thread/claude/ffff0000", 404, "No conversation has the id ffff0000."),
        ("/thread/banana/ffff0000", 404, "banana"),
        ("/thread/claude/{id}?at=x", 400, "at must be a whole number"),
        ("/thread/claude/{id}?at=999", 200, "no such message"),
        ("/image/claude/{id}?message=999", 404, "no such part"),
        ("/usage?days=1e9", 400, "unknown period"),
        ("/search?q=deploy&since=soon", 200, "soon"),
        ("/runs/{key}/nothing", 404, "nothing"),
        ("/file/{key}/settings.py?start=99", 400, "has only 8 lines"),
        ("/file/{key}/deleted.txt", 404, "no such file on disk"),
    ],
)
def test_a_bad_address_gets_a_page_that_names_the_cause(planted, get, path, status, words):
    response = get(path.format(id=planted.secrets.id, key=planted.key))
    assert response.status == status
    assert words in response.text.partition("<main")[2]


@pytest.mark.parametrize(
    ("filters", "is_found"),
    [
        ("q=deploy&project={key}&tool=claude&since=1d&model=m&file=key.pem&without=absent", True),
        ("file=key.pem", True),
        ("q=deplooy+", True),
        ("q=deploy&until=1d", False),
        ("q=deploy&branch=other", False),
        ("q=deploy&file=other.py", False),
        ("q=deploy&model=other", False),
        ("q=deploy&without=absent+padding", False),
    ],
)
def test_search_has_every_filter(planted, get, filters, is_found):
    text = get(f"/search?{filters.format(key=planted.key)}").text
    assert (planted.secrets.id in text, "Nothing found" in text) == (is_found, not is_found)


def test_a_run_that_segue_really_made_is_shown(team, project, home):
    team.plan(a="", b='depends_on = ["a"]')
    team.reviews("pass", "A small remark")
    run = segue.go()
    with running_board(home, "--no-open", cwd=project) as board:
        token = urlsplit(board.url).query
        page = Markup(ask(board, f"/runs?{token}").text).striptags()
        diff = Markup(ask(board, f"/diff/{project_key(project)}/{run.id}/b?{token}").text).striptags()
    assert re.search("Wave 1 a done.*Claude Code.*Gate.*passed.*A small remark.*Wave 2 b done.*Latest events", page)
    assert diff.startswith("b.txt+1 −0")
    assert diff.endswith("built")


def test_the_browser_gets_an_address_that_works_once_and_nothing_is_logged(home):
    opened = home / "opened"
    browser = home / "browser"
    browser.write_text(f'#!/bin/sh\nprintf %s "$1" > {opened}.part && mv {opened}.part {opened}\n')
    browser.chmod(0o700)
    with running_board(home, variables={"BROWSER": str(browser)}) as board:
        wait_until(opened.exists, lambda: "The browser was not opened.")
        one_time = opened.read_text().removeprefix(board.origin)
        assert one_time != entrance(board)
        assert [ask(board, one_time).status for _ in range(2)] == [200, 403]

        token = board.url.partition("=")[2]
        empty_states = {"": "No conversations yet", "search": "Nothing found", "usage": "No usage"}
        empty_states |= {"runs": "No runs yet", "files": "No repository is known"}
        for name, words in empty_states.items():
            assert words in ask(board, f"/{name}?token={token}").text

        taken = run_json("board", "--no-open", "--port", urlsplit(board.origin).port, status=1)
        assert taken["hint"] == "Choose another port with --port."
        board.process.terminate()
        assert board.process.communicate() == ("", "")
    assert [path for path, content in snapshot(home).items() if token.encode() in content] == []


def test_other_commands_do_not_load_the_board():
    script = (
        "import sys; from segue.cli.catalog import COMMANDS, module_of; "
        "[module_of(name) for name in COMMANDS]; print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "segue.cli.board" in loaded
    assert not {"segue.board", "jinja2", "starlette", "uvicorn"} & set(loaded)
