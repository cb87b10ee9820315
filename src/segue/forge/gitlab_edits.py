"""Ask GitLab which notes were edited. Only its GraphQL API can tell an edit from an emoji, a reply or a resolve."""

import json

from msgspec import Struct

from segue.core.http import ServiceError
from segue.forge.rest import MAX_PAGES, RestForge

# `lastEditedAt` would not do: for a note that was never edited, it follows `updated_at`.
QUERY = """
query($project: ID!, $number: String!, $after: String) {
  project(fullPath: $project) {
    mergeRequest(iid: $number) {
      notes(after: $after) { nodes { id lastEditedBy { id } } pageInfo { hasNextPage endCursor } }
    }
  }
}
"""


class Note(Struct, rename="camel"):
    """A note, with an id such as `gid://gitlab/Note/12`. `last_edited_by` is null if the text was never changed."""

    id: str
    last_edited_by: object


class PageInfo(Struct, rename="camel"):
    """Where the next page starts."""

    has_next_page: bool
    end_cursor: str | None = None


class Notes(Struct, rename="camel"):
    """One page of notes. A note that the token may not read is null."""

    nodes: list[Note | None]
    page_info: PageInfo


class MergeRequest(Struct):
    """The query's merge request."""

    notes: Notes


class Project(Struct, rename="camel"):
    """The query's project."""

    merge_request: MergeRequest | None = None


class Data(Struct):
    """The query's result."""

    project: Project | None = None


class Answer(Struct):
    """A GraphQL reply. Its HTTP status is 200 even if it has errors."""

    data: Data | None = None
    errors: list[object] = []


def unedited_notes(gitlab: RestForge, number: int) -> set[str]:
    """Return the ids of a merge request's notes whose text has never been changed."""
    unedited = set()
    after = None
    for _ in range(MAX_PAGES):
        page = _page_of_notes(gitlab, number, after)
        for note in page.nodes:
            if note and note.last_edited_by is None:
                unedited.add(note.id.rpartition("/")[2])
        if not page.page_info.has_next_page:
            return unedited
        after = page.page_info.end_cursor
    raise _no_answer(number)


def _page_of_notes(gitlab: RestForge, number: int, after: str | None) -> Notes:
    address = gitlab.base.removesuffix("/v4") + "/graphql"
    variables = {"project": gitlab.repo, "number": str(number), "after": after}
    answer = gitlab.call("GET", address, query={"query": QUERY, "variables": json.dumps(variables)}).json(Answer)
    project = answer.data.project if answer.data else None
    if answer.errors or not project or not project.merge_request:
        raise _no_answer(number)
    return project.merge_request.notes


def _no_answer(number: int) -> ServiceError:
    message = f"GitLab did not say which comments of merge request {number} were edited."
    return ServiceError("service_unavailable", message, "Try again. The token must be able to use the GraphQL API.")
