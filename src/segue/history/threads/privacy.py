"""Say what was kept out of a copy, so that later copies in its thread keep it out too."""

import json
from typing import NamedTuple

from segue.conversation.overview import Source
from segue.history import lineage
from segue.history.threads.family import Links


class Privacy(NamedTuple):
    """Whether secrets are redacted, and whether private context is withheld."""

    is_scrubbed: bool = False
    withholds_private: bool = False

    def with_that_of(self, other: "Privacy") -> "Privacy":
        """Return the stricter of each setting."""
        return Privacy(
            is_scrubbed=self.is_scrubbed or other.is_scrubbed,
            withholds_private=self.withholds_private or other.withholds_private,
        )


def privacy_of(copy: Source, workspace: str | None, links: Links) -> Privacy | None:
    """Return what was kept out of a copy that is in `workspace`, or None if that cannot be told any more."""
    if hop := links.recorded_hop(copy):
        return Privacy(is_scrubbed=bool(hop.is_scrubbed), withholds_private=bool(hop.withholds_private))
    if not workspace:
        return None

    # Release 0.1.0 stored these settings only inside the hash that names the family.
    record = links.records[copy]
    for asked in (Privacy(), Privacy(is_scrubbed=True), Privacy(withholds_private=True)):
        family = lineage.family_name(record.source, copy.tool, workspace, *asked)
        if family == record.family:
            return asked.with_that_of(Privacy(withholds_private=had_private_text(record.fidelity)))
    return None


def has_scrubbed_copy(member: Source, workspace: str | None, links: Links) -> bool:
    """Say whether any copy in a member's thread was scrubbed, even a copy that the member does not descend from."""
    copies = [each for each in links.members_of(member) if each in links.records]
    privacies = [privacy_of(copy, workspace, links) for copy in copies]
    return any(privacy and privacy.is_scrubbed for privacy in privacies)


def had_private_text(fidelity: str | None) -> bool:
    """Say whether a copy's fidelity, as JSON, reports that private context was withheld."""
    changes = json.loads(fidelity or "{}").get("changes", [])
    return any(change["outcome"] == "withheld" for change in changes)
