"""A job's status. It holds only counts and the fixed words of this file, so it is safe to share."""

from typing import NamedTuple

VERSION = 1
_UNSURE = "Segue will not dispatch it again, and a new alias may cost a second job."
_CHECK = "Check with the provider. If it did, repeat the command with --acknowledge-delivered."

# reason: state, next action, advice
REASONS: dict[str, tuple[str, str, str]] = {
    "not_applied": ("preview", "apply", "Nothing was read or sent. Add --apply to do it."),
    "dry_run": ("preview", "none", "Nothing was read or sent."),
    "reply_lost": ("uncertain", "status", "The job may have started. Run segue remote status to look for it."),
    "no_match": (
        "uncertain",
        "inspect_provider",
        f"The job is not listed, but may be late. Try again, then look for a tag that begins segue-. {_UNSURE}",
    ),
    "several_matches": (
        "uncertain",
        "inspect_provider",
        f"Several jobs have this one's tag. Look for those that share a tag that begins segue-. {_UNSURE}",
    ),
    "listing_incomplete": (
        "uncertain",
        "inspect_provider",
        f"Not every job could be listed. Try again, then look for a tag that begins segue-. {_UNSURE}",
    ),
    "message_unresolved": ("uncertain", "acknowledge", f"A message may or may not have arrived. {_CHECK}"),
    "cancel_unresolved": ("uncertain", "acknowledge", f"A cancel may or may not have arrived. {_CHECK}"),
    "starting": ("starting", "status", "Follow it with segue remote status."),
    "working": ("running", "status", "Ask again later."),
    "message_sent": ("running", "status", "It has the message. Ask again later."),
    "user_input_required": ("waiting_for_user", "message", "Read its question at the provider, and send a message."),
    "result_missing": ("waiting_for_user", "message", "It stopped without a valid result. Ask for one in a message."),
    "approval_required": ("waiting_for_approval", "approve", "Decide at the provider. A message approves nothing."),
    "result_ready": ("complete", "collect", "Keep its result with segue remote collect."),
    "result_collected": ("complete", "none", "Its first result is kept. Read it with segue.remote_result."),
    "suspended": ("suspended", "inspect_provider", "See why at the provider. A message may wake it."),
    "limit_reached": ("suspended", "inspect_provider", "It ran into its budget, or a limit of the account."),
    "failed": ("failed", "inspect_provider", "See why at the provider."),
    "terminated": ("terminated", "none", "It has ended, and cannot be resumed."),
    "archived": ("archived", "inspect_provider", "It was archived without a result."),
    "unknown_state": ("unknown", "inspect_provider", "The provider reports a state that Segue does not know."),
}
STATES = list(dict.fromkeys(state for state, _, _ in REASONS.values() if state != "preview"))


class Counters(NamedTuple):
    """Counts for a job. `messages` and `cancels` count only those that are known to have arrived."""

    messages: int = 0
    cancels: int = 0
    unresolved: int = 0
    collected: int = 0


class JobStatus(NamedTuple):
    """A job's state, the reason for it, and what to do next. `provider` is None in a preview that names none."""

    version: int
    provider: str | None
    state: str
    reason: str
    next_action: str
    advice: str
    counters: Counters


def status_of(provider: str | None, reason: str, counters: Counters = Counters()) -> JobStatus:
    """Return the status that one of REASONS stands for."""
    state, next_action, advice = REASONS[reason]
    return JobStatus(
        version=VERSION,
        provider=provider,
        state=state,
        reason=reason,
        next_action=next_action,
        advice=advice,
        counters=counters,
    )
