"""What the loopback GitHub and GitLab share: their state, which tests see in one form, and a real bare repository."""

import itertools
import re
import subprocess
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from urllib.parse import urlencode

from tests.rig.services.server import LoopbackService

OWN_STATUS = "segue/merge-check"


@dataclass
class Item:
    """An issue or a pull request. `state` is open, closed or merged. A fork's branch is kept out of refs/heads."""

    number: int
    title: str
    body: str
    labels: list[str]
    author: str | None
    updated_at: datetime
    state: str = "open"
    branch: str = ""
    base: str = ""
    draft: bool = False
    fork: bool = False
    head: str = ""

    @property
    def is_open(self):
        return self.state == "open"


@dataclass
class Remark:
    id: int
    author: str | None
    body: str
    created_at: datetime
    updated_at: datetime
    is_edited: bool = False


@dataclass
class Check:
    """`state` is in the forge's own words. `details` has further fields of its answer."""

    id: int
    name: str
    state: str
    description: str | None = None
    details: dict = field(default_factory=dict)


class Hub(LoopbackService):
    """`issues` and `pulls` are by number. `statuses[commit]` is the history of Segue's own, as the protocol says it.

    `quick_actions` and `mentions` have what the real forge would have acted on, without the slash or the at sign.
    """

    login, token = "segue-bot", "hub-t0ken-of-the-tests"
    page_size = 2  # whatever a client asks for
    has_issues = True

    def __init__(self, bare):
        super().__init__()
        self.bare, self.writers, self.labels = bare, {self.login}, {}
        self.issues, self._pulls = {}, {}
        self.comments, self.statuses, self.checks = defaultdict(list), defaultdict(list), defaultdict(list)
        self.quick_actions, self.mentions = [], []
        self.reviews, self.line_comments, self.pushes = defaultdict(list), defaultdict(list), defaultdict(list)
        self._numbers, self._ids, self._now = itertools.count(1), itertools.count(1001), datetime.now(UTC)

    @property
    def pulls(self):
        """With their heads and refs brought up to date."""
        if waiting := [each for each in self._pulls.values() if each.is_open and not each.fork]:
            tips = self.branches()
            for pull in waiting:
                self._move(pull, tips.get(pull.branch, pull.head))
        return self._pulls

    def add_issue(self, title, labels=(), body="", updated_at=None):
        number = next(self._numbers)
        self.issues[number] = Item(number, title, body, self._known(labels), self.login, updated_at or self.tick())
        return number

    def add_pull(self, branch, title="A change", labels=(), draft=False, *, body="", base="main", fork_head=None):
        """Of a branch that was pushed. With `fork_head`, a commit that was pushed anywhere, it is a fork's."""
        number = next(self._numbers)
        pull = Item(number, title, body, self._known(labels), self.login, self.tick(), "open", branch, base, draft)
        pull.fork = bool(fork_head)
        self._move(pull, fork_head or self.branches()[branch])
        self._pulls[number] = pull
        return number

    def add_comment(self, number, body, author=login, edited=False):
        """Gives its id. An `author` of None is a deleted account."""
        now = self.tick()
        self.comments[number].append(Remark(next(self._ids), author, body, now, self.tick() if edited else now))
        self.comments[number][-1].is_edited = edited
        return self.comments[number][-1].id

    def add_review(self, number, author, state="APPROVED", body=""):
        """Of the current head. `state` is in GitHub's words, and GitLab has only approvals."""
        head = self.pulls[number].head
        self.reviews[number].append({"author": author, "state": state, "body": body, "head": head, "at": self.tick()})

    def add_line_comment(self, number, author, body, settled=False):
        """On the first line of app.py. A settled comment is outdated on GitHub, and resolved on GitLab."""
        head = self.pulls[number].head
        self.line_comments[number].append({"author": author, "body": body, "head": head, "settled": settled})

    def edit_comment(self, number, id, body=None):
        (comment,) = (each for each in self.comments[number] if each.id == id)
        comment.body, comment.updated_at = comment.body if body is None else body, self.tick()
        comment.is_edited = True

    def set_ci(self, commit, state, name="tests"):
        """`state` is passed, failed, pending or none."""
        self.checks[commit] = [each for each in self.checks[commit] if each.name != name]
        if state != "none":
            self.add_check(commit, name, self.ci_states[state])

    def add_check(self, commit, name, state, description=None, **details):
        self.checks[commit].append(Check(next(self._ids), name, state, description, details))
        return self.checks[commit][-1]

    def tick(self):
        self._now += timedelta(seconds=1)
        return self._now

    def git(self, *words):
        """Its output, or None if it fails."""
        done = subprocess.run(["git", "--git-dir", self.bare, *words], capture_output=True)
        return None if done.returncode else done.stdout

    def default_branch(self):
        return self.git("symbolic-ref", "--short", "HEAD").decode().strip()

    def branches(self):
        listed = self.git("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads")
        return dict(line.split(" ") for line in listed.decode().splitlines())

    def commit_at(self, ref):
        """As on the real ones, a tag wins over a branch of its name."""
        found = self.git("rev-parse", "--verify", "-q", "--end-of-options", f"{ref}^{{commit}}")
        return found and found.decode().strip()

    def commits_of(self, pull):
        """(id, message), oldest first."""
        listed = self.git("log", "--reverse", "-z", "--format=%H %B", f"refs/heads/{pull.base}..{pull.head}")
        return [each.split(" ", 1) for each in listed.decode().split("\0") if each]

    def page_of(self, request, items, path):
        """One page, the address of the next if there is one, and its number."""
        size, page = min(int(request.param("per_page", 20)), self.page_size), int(request.param("page", 1))
        query = urlencode(request.query | {"page": [page + 1]}, doseq=True)
        link = f'<{self.url}{path}?{query}>; rel="next"' if len(items) > page * size else None
        return items[(page - 1) * size : page * size], link, page + 1

    def notice(self, *texts):
        for text in texts:
            self.mentions += re.findall(r"(?<![\w`/])@([A-Za-z0-9][\w-]*)", prose(text or ""))

    def _known(self, labels):
        for name in labels:
            self.labels.setdefault(name, "cccccc")
        return list(dict.fromkeys(labels))

    def _move(self, pull, head):
        if head != pull.head:
            assert self.git("update-ref", self.pull_ref.format(pull.number), head) is not None
            pull.head = head
            self.pushes[pull.number].append((head, self.tick()))

    def _routed(self, request):
        with self._lock:
            _ = self.pulls  # a push may have moved a head
        return super()._routed(request)


def prose(text):
    """Without code, where a forge acts on nothing."""
    text = re.sub(r"(?ms)^ {0,3}(`{3,})[^`\n]*\n.*?^ {0,3}\1`*[ \t\r]*$", "", text)
    return re.sub(r"`[^`\n]+`", "code", text)
