"""The demo's projects and conversations: a month of small jobs, and a thread that changed tools at a limit."""

import base64
import io
import random
from datetime import UTC, datetime, timedelta
from pathlib import Path

from PIL import Image, ImageDraw

from segue.board.demo.chats import Chat, ClaudeChat, CodexChat, PiChat
from segue.core import git
from segue.history.copying import copy
from segue.history.stores import find
from segue.history.usage.readings import save_readings
from segue.tools.quota import QuotaReading
from segue.tools.registry import tool_named

CLAUDE_MODEL = "claude-sonnet-4-5"
CODEX_MODEL = "gpt-5-codex"
AGENTS: list[tuple[type[Chat], str]] = [
    (ClaudeChat, CLAUDE_MODEL),
    (CodexChat, CODEX_MODEL),
    (ClaudeChat, "claude-opus-4-5"),
    (CodexChat, CODEX_MODEL),
    (PiChat, "gemini-2.5-pro"),
]
DAYS = 30
LIMIT_DAYS = (9, 21)

# The project, the prompt, a command, its output and the answer. Each job is done for each of the AREAS.
SMALL_JOBS = [
    (
        "shop",
        "Why is the {} page slow?",
        "python -m cProfile app.py",
        "212 queries in 1.8s",
        "It runs one query a row.",
    ),
    ("shop", "Add tests for the {} rules", "pytest -q", "31 passed in 0.9s", "I added six cases. All pass."),
    ("storefront", "The {} form fails to build with TS2304", "npx tsc", "error TS2304: Cannot find name", "Fixed."),
    ("storefront", "Make the {} view usable with a keyboard", "npm test", "48 passing", "Focus now follows the rows."),
    ("shop", "The {} test is flaky in CI", "pytest -q --count 50", "2 failed, 48 passed", "It depended on the clock."),
    ("infra", "Alert us when {} requests time out", "promtool check rules", "SUCCESS: 14 rules", "The alert is in."),
    ("shop", "Document the {} API", "mkdocs build", "Documentation built in 1.2s", "Each endpoint has an example."),
]
AREAS = ("checkout", "refund", "shipping", "coupon", "wishlist", "account", "stock", "order", "gift card")

INVOICE = '''\
"""Invoices and their totals."""

from dataclasses import dataclass, field


@dataclass
class Line:
    description: str
    unit_price: float
    quantity: int = 1


@dataclass
class Invoice:
    tax_rate: float
    lines: list[Line] = field(default_factory=list)

    def total(self) -> float:
        amounts = [round(line.unit_price * line.quantity * (1 + self.tax_rate), 2) for line in self.lines]
        return sum(amounts)
'''
FLOAT_TOTAL = INVOICE[INVOICE.index("    def total") :]
EXACT_TOTAL = '''\
    def total(self) -> Decimal:
        """Add the lines up exactly, and round only once."""
        net = sum(Decimal(str(line.unit_price)) * line.quantity for line in self.lines)
        gross = net * (1 + Decimal(str(self.tax_rate)))
        return gross.quantize(Decimal("0.01"), ROUND_HALF_UP)
'''
DATACLASS_IMPORT = "from dataclasses import dataclass, field\n"
FAILED_TEST = "FAILED tests/test_invoice.py::test_total - assert 30.29 == 30.3\n1 failed, 6 passed in 0.31s"
CAUSE = """\
The total rounds **each line** before adding, so the errors pile up:

| | Line 1 | Line 2 | Line 3 | Total |
|---|--:|--:|--:|--:|
| Rounded first | 10.10 | 10.10 | 10.09 | 30.29 |
| Exact | 10.104 | 10.104 | 10.092 | **30.30** |

I'll add the lines up with `Decimal`, and round once."""
FIXED = """\
Fixed. `total()` now rounds once, and the missing import is in place.

```python
>>> Invoice(0.2, [Line("Mug", 8.42), Line("Cup", 8.42), Line("Pot", 8.41)]).total()
Decimal('30.30')
```"""


def tell(home: Path) -> Path:
    """Make the projects and their conversations in an empty home. Returns the main project's folder."""
    now = datetime.now(UTC)
    for name in ("shop", "storefront", "infra"):
        folder = home / name
        folder.mkdir()
        git.git(folder, "init", "-q", "-b", "main")
        (folder / "README.md").write_text(f"# {name}\n\nA made-up project.\n")
        commit(folder, "Start", now - timedelta(days=DAYS + 1))

    shop = home / "shop"
    _small_jobs(home, now)
    _first_version(shop, now - timedelta(days=12))
    _agent_at_work(home / "storefront", now - timedelta(minutes=14))
    _thread_across_tools(shop, now)
    _save_quota("claude", now, {"5h": (100, timedelta(hours=2)), "7d": (64, timedelta(days=3, hours=5))})
    _save_quota("codex", now, {"5h": (23, timedelta(hours=4, minutes=20)), "7d": (41, timedelta(days=5))})
    return shop


def commit(project: Path, subject: str, at: datetime) -> str:
    """Commit every change in a project, and return the commit's id."""
    variables = {}
    for role in ("AUTHOR", "COMMITTER"):
        variables[f"GIT_{role}_NAME"] = "Demo"
        variables[f"GIT_{role}_EMAIL"] = "demo@example.com"
        variables[f"GIT_{role}_DATE"] = f"{int(at.timestamp())} +0000"
    git.git(project, "add", "-A")
    git.git(project, "commit", "-qm", subject, variables=variables)
    return git.git(project, "rev-parse", "HEAD").decode().strip()


def _small_jobs(home: Path, now: datetime) -> None:
    chance = random.Random(3)
    jobs = [(job, area) for job in SMALL_JOBS for area in AREAS]
    chance.shuffle(jobs)
    for number, ((project, prompt, command, output, answer), area) in enumerate(jobs):
        chat_class, model = AGENTS[number % len(AGENTS)]
        age = timedelta(days=DAYS * number / len(jobs), hours=3)
        chat = chat_class(home / project, now - age, model, weight=chance.randint(4, 30))
        chat.prompt(prompt.format(area))
        chat.shell(command, output)
        chat.reply(answer)
    for days in LIMIT_DAYS:
        chat = ClaudeChat(home / "shop", now - timedelta(days=days), CLAUDE_MODEL, weight=90)
        chat.prompt(f"Move the {AREAS[days % len(AREAS)]} tables to the new schema")
        chat.shell("alembic upgrade head", "Running upgrade")
        chat.hit_limit(chat.at + timedelta(hours=3))


def _first_version(shop: Path, at: datetime) -> None:
    chat = ClaudeChat(shop, at, CLAUDE_MODEL)
    chat.prompt("Add an invoice with lines, tax and a total")
    chat.edit("billing/invoice.py", "", INVOICE)
    chat.reply("`Invoice` is in `billing/invoice.py`.")
    commit(shop, "Add invoices", chat.at)


def _agent_at_work(storefront: Path, at: datetime) -> None:
    chat = ClaudeChat(storefront, at, CLAUDE_MODEL)
    chat.prompt("The basket's button overflows on small screens. Here is a screenshot.", png=_screenshot())
    chat.reply("The button has a fixed width. I'll let it shrink.")
    chat.edit("basket.css", "", ".basket button {\n  width: 100%;\n  max-width: 22rem;\n}\n")
    chat.mark_as_open()


def _thread_across_tools(shop: Path, now: datetime) -> None:
    """Claude Code finds a bug and hits its limit. Segue really copies the conversation, and Codex finishes."""
    claude = ClaudeChat(shop, now - timedelta(minutes=10), CLAUDE_MODEL)
    claude.prompt("Invoice totals are a cent off. Find out why and fix it.")
    claude.shell("pytest -q tests/test_invoice.py", FAILED_TEST)
    question = "List every caller of Invoice.total, and say whether it needs a float."
    claude.delegate("Find the callers of total()", question, "There are two callers. Neither needs a float.")
    claude.reply(CAUSE)
    claude.edit("billing/invoice.py", FLOAT_TOTAL, EXACT_TOTAL)
    claude.hit_limit(now + timedelta(hours=2))

    copy_id = copy(claude.id, CodexChat.tool).id
    codex = CodexChat(shop, now - timedelta(minutes=5), CODEX_MODEL, id=copy_id)
    codex.path = Path(find(copy_id).ref.path)
    codex.prompt("Carry on from where Claude Code stopped.")
    codex.shell("pytest -q", "NameError: name 'Decimal' is not defined\n7 failed in 0.28s")
    codex.edit(
        "billing/invoice.py", DATACLASS_IMPORT, f"{DATACLASS_IMPORT}from decimal import ROUND_HALF_UP, Decimal\n"
    )
    codex.shell("pytest -q", "7 passed in 0.30s")
    codex.reply(FIXED)
    commit(shop, "Round an invoice's total once", codex.at)


def _save_quota(tool_name: str, now: datetime, windows: dict[str, tuple[int, timedelta]]) -> None:
    readings = [QuotaReading(name, percent, now + left, now) for name, (percent, left) in windows.items()]
    save_readings(tool_named(tool_name), readings)


def _screenshot() -> str:
    """Draw a button that overflows its screen, as a PNG in base64."""
    picture = Image.new("RGB", (360, 170), "#e8e8ec")
    pen = ImageDraw.Draw(picture)
    pen.rounded_rectangle((20, 15, 240, 155), 12, fill="white")
    for top in (35, 60):
        pen.rounded_rectangle((36, top, 200, top + 12), 6, fill="#d5d7de")
    pen.rounded_rectangle((36, 100, 330, 138), 8, fill="#4f5bd5")
    png = io.BytesIO()
    picture.save(png, "PNG")
    return base64.b64encode(png.getvalue()).decode()
