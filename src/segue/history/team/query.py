"""Rank the team index's entries for a query, in one statement, so that only the hits ever reach this machine.

The score is the local search's: BM25 in each field, weighted and summed. `ts_rank_cd` counts a term's matches.

The planner cannot know how common a word is, and may join two large sets in quadratic time. So the statement has no
such join: each candidate is scored by itself, from its own vectors. `IS TRUE` keeps the word index out of that.
"""

import os
from pathlib import Path
from typing import Any

from segue.core import git
from segue.core.paths import Place
from segue.history.filters import Filters
from segue.history.index.ranking import CEILING, FLOOR, WEIGHTS
from segue.history.index.tokens import Term
from segue.history.team.connection import Connection, storable
from segue.history.team.vectors import queries
from segue.tools.tool import base_name

LARGEST_LIMIT = 2**63 - 1
USUAL_LENGTH = 300  # different words in a vector. BM25 takes the average, which would cost a pass over all vectors

RANKING = """
WITH terms AS (
    SELECT number, query::tsquery FROM unnest(%(terms)s::text[]) WITH ORDINALITY AS term (query, number)
),
mentions AS MATERIALIZED (
    SELECT terms.number AS term, vector.entry
    FROM terms, LATERAL (SELECT DISTINCT entry FROM segue_vectors WHERE words @@ terms.query) AS vector
),
rarities AS MATERIALIZED (
    SELECT term, query, ln(1 + (total - matching + 0.5) / (matching + 0.5))::float8 AS rarity
    FROM (SELECT term, count(*) AS matching FROM mentions GROUP BY term) AS counts
        JOIN terms ON terms.number = counts.term,
        (SELECT count(*) AS total FROM segue_entries) AS everything
),
unwanted AS (
    SELECT entry
    FROM unnest(%(unwanted)s::text[]::tsquery[]) AS query,
        LATERAL (SELECT DISTINCT entry FROM segue_vectors WHERE words @@ query) AS vector
),
with_every_term AS (
    SELECT entry FROM mentions GROUP BY entry HAVING count(*) = cardinality(%(terms)s::text[])
    EXCEPT
    SELECT entry FROM unwanted
),
candidates AS MATERIALIZED (
    SELECT number AS entry, family, generation, updated_at
    FROM with_every_term JOIN segue_entries ON number = with_every_term.entry
    WHERE (%(tool)s::text IS NULL OR tool = %(tool)s)
        AND (%(workspaces)s::text[] IS NULL OR workspace = ANY (%(workspaces)s) OR repository = %(repository)s)
        AND (%(since)s::timestamptz IS NULL OR updated_at >= %(since)s)
        AND (%(until)s::timestamptz IS NULL OR updated_at < %(until)s)
        AND (%(branch)s::text IS NULL OR %(branch)s = ANY (branches))
        AND (%(model)s::text IS NULL OR EXISTS (
            SELECT FROM unnest(models) AS model WHERE strpos(lower(model), %(model)s) > 0
        ))
        AND (%(file)s::text IS NULL OR EXISTS (
            SELECT FROM unnest(files) AS file WHERE strpos('/' || file || '/', '/' || %(file)s || '/') > 0
        ))
),
-- A copy may have only a shortened form of the match, so the earliest generation stands for its family.
families AS (
    SELECT DISTINCT ON (family) entry, passage, updated_at, max(score) OVER (PARTITION BY family) AS score
    FROM candidates, LATERAL (
        -- The title is shown anyway, so it is the passage to show only if no other passage matches.
        SELECT sum(earned) AS score, (array_agg(passage ORDER BY field = 'title', earned DESC))[1] AS passage
        FROM (
            -- What each term earns in each field, by the best passage there.
            SELECT DISTINCT ON (term, field)
                field, passage, rarity * weight * (%(floor)s + %(ceiling)s * share) AS earned
            FROM segue_vectors,
                rarities,
                ts_rank_cd('{1, 1, 1, 1}', words, query) AS repeats,
                LATERAL (SELECT 0.25 + 0.75 * length(words)::float8 / %(usual_length)s AS relative_length) AS size,
                LATERAL (SELECT repeats / (repeats + (%(ceiling)s - 1) * relative_length) AS share) AS bm25,
                unnest(%(fields)s::text[], %(weights)s::float8[]) AS weights (weighted_field, weight)
            WHERE segue_vectors.entry = candidates.entry AND (words @@ query) IS TRUE AND field = weighted_field
            ORDER BY term, field, share DESC, passage
        ) AS earnings
    ) AS scored
    ORDER BY family, generation, updated_at DESC
),
best AS (
    SELECT * FROM families ORDER BY score DESC, updated_at DESC, entry LIMIT %(limit)s
)
SELECT
    best.score, best.passage, number, tool, id, title, author, workspace, best.updated_at, ending, resets_at, parent,
    size, source_tool, source_id,
    ARRAY(SELECT DISTINCT ARRAY[tool, id] FROM segue_entries WHERE family = hit.family ORDER BY 1) AS members
FROM best JOIN segue_entries AS hit ON number = best.entry
ORDER BY best.score DESC, best.updated_at DESC, number
"""


def best_entries(
    connection: Connection, terms: list[Term], unwanted: list[Term], filters: Filters, limit: int | None
) -> list[Any]:
    """Return a row for each family that has every term and no unwanted term, best first."""
    place = Place(filters.cwd) if filters.cwd is not None else None
    parameters = {
        "terms": [query for term in terms for query in queries(term)],
        "unwanted": [" & ".join(queries(term)) for term in unwanted],
        "tool": filters.tool and base_name(filters.tool),  # an entry names the tool, never one of its profiles
        "workspaces": _workspaces_of(place) if place else None,
        "repository": git.repository_of(place.folder) if place and os.path.isdir(place.folder) else None,
        "since": filters.since,
        "until": filters.until,
        "branch": _sendable(filters.branch),
        "model": _sendable(filters.model),
        "file": _sendable(filters.file),
        "usual_length": USUAL_LENGTH,
        "floor": FLOOR,
        "ceiling": CEILING,
        "fields": list(WEIGHTS),
        "weights": list(WEIGHTS.values()),
        "limit": limit and min(limit, LARGEST_LIMIT),
    }
    return connection.execute(RANKING, parameters).fetchall()


def _workspaces_of(place: Place) -> list[str]:
    """Return each way in which an entry may name this place's folders. Scrubbing writes the home folder as ~."""
    home = Path.home().resolve()
    names = [str(folder) for folder in place.folders]
    names += [str("~" / folder.relative_to(home)) for folder in place.folders if folder.is_relative_to(home)]
    return [storable(name) for name in names]


def _sendable(text: str | None) -> str | None:
    return text and storable(text)
