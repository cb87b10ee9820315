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
# Without this property, Jira Service Management shows a comment to the customer. Other projects ignore it.
INTERNAL = {"key": "sd.public.comment", "value": {"internal": True}}


def claim_change(jira: Jira) -> Change:
    """Return the change that assigns an issue to the user. It refuses an issue that someone else has."""

    def look(issue: Issue) -> Finding:
        if issue.fields.assignee == Account(jira.me):
            return Finding("already", "It is assigned to you.")
        if issue.fields.assignee:
            hint = "Take another issue, or have it reassigned in Jira."
            raise SegueError("already_claimed", f"{issue.key} is assigned to someone else.", hint)
        path = f"/issue/{issue.key}/assignee"
        body = {"accountId": jira.me}
        return Finding("planned", "Assign it to you.", send=lambda: jira.call("PUT", path, body))

    return Change(action="claim", name="claim", look=look)


def comment_change(jira: Jira, text: str) -> Change:
    """Return the change that posts `text`, unless the user has already posted the same text."""
    marker = comments.marker(text)

    def look(issue: Issue) -> Finding:
        for comment in jira.comments(issue):
            # Anyone can copy a marker, so only the user's own comments count.
            if comment.author == Account(jira.me) and marker.encode() in bytes(comment.body):
                return Finding("already", "You have posted this comment.")
        path = f"/issue/{issue.key}/comment"
        body = {"body": comments.document(text), "properties": [INTERNAL]}
        return Finding("planned", f"Post: {text}", send=lambda: jira.call("POST", path, body))

    return Change(action="comment", name=marker, look=look)


def link_change(jira: Jira, pull: PullRequest) -> Change:
    """Return the change that links an issue to a pull request.

    Jira keeps one link for each `globalId`, so a new title replaces the old link instead of adding another.
    """
    url_hash = sha256(pull.url.encode()).hexdigest()[:32]
    global_id = f"segue-v1-{url_hash}"
    full_title = f"#{pull.number} {one_line(without_secrets(pull.title))}"
    title = full_title[:MAX_TITLE].strip()

    def look(issue: Issue) -> Finding:
        for link in jira.links(issue):
            if link.global_id == global_id and link.object.get("title") == title:
                return Finding("already", f"It links to {pull.url}")
        path = f"/issue/{issue.key}/remotelink"
        body = {
            "globalId": global_id,
            "relationship": "pull request",
            "object": {"url": pull.url, "title": title},
        }
        return Finding("planned", f"Link it to {pull.url}", send=lambda: jira.call("POST", path, body))

    return Change(action="link", name=global_id, look=look)
