import pytest

from segue.core.errors import SegueError
from segue.work.requirements import plan_issues
from tests.support import run

pytestmark = pytest.mark.usefixtures("project")
DOCUMENT = """# Cart

### Not an issue

## Issues

### Add the `total`
Labels: feature, priority::high

Tell @someone.
/close
```md
### Quoted
Labels: nonsense
## Quoted too
```
#### Criteria
It adds up.
---

### Round it

## Risks

### Nor this
"""
EXPECTED = [
    ("Add the total", ["feature", "priority::high", "from:segue"], None, None, None),
    ("Round it", ["from:segue"], None, None, None),
]


def preview(text, project):
    (project / "prd.md").write_bytes(text if isinstance(text, bytes) else text.encode())
    return plan_issues("prd.md")


def test_a_preview_needs_no_forge(project):
    assert preview(DOCUMENT, project) == (False, EXPECTED)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("\n", "\r\n"),
        ("# Cart\n\n### Not an issue\n\n", "\ufeff"),
        ("## Issues", "## 5. ISSUES:"),
        ("## Issues", "Issues\n------"),
        ("### Round it", "\x1b[1m### Round it\x1b[0m"),
        ("### Round it", "###**Round it** ###"),
        ("Labels: feature, priority::high", "- **Labels:** `Feature`; Priority: High."),
        ("Labels: feature, priority::high", "label: [type:feature priority:high, feature]"),
    ],
)
def test_as_people_type_it(project, old, new):
    assert preview(DOCUMENT.replace(old, new), project).issues == EXPECTED


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (DOCUMENT.replace("feature", "featur"), "prd.md:8: featur is not"),
        (DOCUMENT.replace("Round it", "add the TOTAL"), "prd.md:21: this title is repeated"),
        (DOCUMENT.replace("## Issues", "## Work"), "lists 0 issues"),
        ("## Issues\n" + "".join(f"### {number}\n" for number in range(51)), "lists 51 issues"),
        (DOCUMENT.encode("utf-16"), "Cannot read"),
        ("x" * (1 << 21), "over 1 MiB"),
    ],
    ids=range(6),
)
def test_a_wrong_document_is_refused_with_its_cause(project, text, cause):
    with pytest.raises(SegueError, match=cause) as caught:
        preview(text, project)
    assert caught.value.code == "invalid_document"


def test_a_missing_document():
    with pytest.raises(SegueError, match="There is no file"):
        plan_issues("src")


def test_each_issue_is_filed_once_whatever_the_folder(hub, project):
    preview(DOCUMENT, project)
    assert hub.writes() == []
    assert [each.number for each in plan_issues("prd.md", apply=True).issues] == [1, 2]
    first = hub.issues[1]
    assert (first.title, set(first.labels)) == ("Add the total", {"feature", "priority::high", "from:segue"})
    assert all(part in first.body for part in ("### Quoted", "It adds up.", "From prd.md"))
    assert ("Round it" in first.body, hub.mentions, hub.quick_actions) == (False, [], [])

    preview(DOCUMENT.replace("### Round it", "### New\n\n### Round it\nReworded."), project)
    again = plan_issues("../prd.md", apply=True, cwd=project / "src")
    assert (again.applied, [each.number for each in again.issues], len(hub.issues)) == (True, [1, 3, 2], 3)
    assert [each.is_new for each in again.issues] == [False, True, False]
    assert run("plan", "issues", "prd.md", "--apply").stdout.count("filed earlier, and left as it is") == 3
