"""A claim, a comment and a link: how to tell that each is there, and how to make it."""

from hashlib import sha256

from segue.core.errors import SegueError
from segue.core.terminal import one_line
from segue.forge.protocol import PullRequest
from segue.tracker import comments
from segue.tracker.access import without_secrets
from segue.tracker.applying import Change, Finding
from segue.tracker.jira import Account, Issue, Jira

MAX_TITLE = 120


def claiming(jira: Jira) -> Change:
    def look(issue: Issue) -> Finding:
        if issue.fields.assignee == Account(jira.me):
            return Finding("already", "It is assigned to you.")
        if issue.fields.assignee:
            hint = "Take another issue, or have it reassigned in Jira."
            raise SegueError("already_claimed", f"{issue.key} is assigned to someone else.", hint)
        path, body = f"/issue/{issue.key}/assignee", {"accountId": jira.me}
        return Finding("planned", "Assign it to you.", lambda: jira.call("PUT", path, body))

    return Change("claim", "claim", look)


def commenting(jira: Jira, text: str) -> Change:
    marker = comments.marker(text)

    def look(issue: Issue) -> Finding:
        mine = (each for each in jira.comments(issue) if each.author == Account(jira.me))
        if any(marker.encode() in bytes(each.body) for each in mine):
            return Finding("already", "You have posted this comment.")
        path, body = f"/issue/{issue.key}/comment", {"body": comments.document(text)}
        return Finding("planned", f"Post: {text}", lambda: jira.call("POST", path, body))

    return Change("comment", marker, look)


def linking(jira: Jira, pull: PullRequest) -> Change:
    """Jira keeps one link for each `globalId`, so a new title replaces the old."""
    global_id = f"segue-v1-{sha256(pull.url.encode()).hexdigest()[:32]}"
    title = f"#{pull.number} {one_line(without_secrets(pull.title))}"[:MAX_TITLE].strip()

    def look(issue: Issue) -> Finding:
        if any(each.global_id == global_id and each.object.get("title") == title for each in jira.links(issue)):
            return Finding("already", f"It links to {pull.url}")
        path = f"/issue/{issue.key}/remotelink"
        body = {"globalId": global_id, "relationship": "pull request", "object": {"url": pull.url, "title": title}}
        return Finding("planned", f"Link it to {pull.url}", lambda: jira.call("POST", path, body))

    return Change("link", global_id, look)
