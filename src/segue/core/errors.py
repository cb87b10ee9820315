"""Segue's one exception, and its error codes."""

from typing import Literal

# Programs rely on these codes, so add new ones but never rename or remove one. docs/api.md explains each.
ErrorCode = Literal[
    # The call
    "usage",
    "prompt_refused",
    "cancelled",
    "not_found",
    "ambiguous",
    # Tools and conversations
    "no_adapter",
    "tool_unavailable",
    "unreadable",
    "list_failed",
    "too_large",
    "not_a_copy",
    "copy_changed",
    "copy_busy",
    # The setup and the machine
    "invalid_workspace",
    "invalid_settings",
    "invalid_participants",
    "not_initialized",
    "unsafe_path",
    "write_failed",
    "os_error",
    "internal_error",
    "git_failed",
    "busy",
    # The archive
    "no_archive",
    "push_failed",
    "pull_failed",
    "no_team_index",
    "wrong_archive",
    # Sessions
    "host_required",
    "role_ineligible",
    "lease_held",
    "not_holder",
    "no_lease",
    "lease_expired",
    "lease_damaged",
    "lease_changed",
    "brief_missing",
    "brief_invalid",
    "brief_mismatch",
    # Plans and runs
    "invalid_plan",
    "plan_exists",
    "no_agent",
    "unsupported",
    "all_limited",
    "setup_failed",
    "run_failed",
    "run_damaged",
    "task_claimed",
    "task_unclaimed",
    "task_not_ready",
    "task_done",
    # Closing and discovery
    "gate_failed",
    "secret_found",
    "blocked",
    "invalid_findings",
    "invalid_document",
    # Outside services
    "no_forge",
    "no_tracker",
    "no_credentials",
    "site_not_allowed",
    "repository_not_allowed",
    "writes_disabled",
    "unauthorized",
    "rate_limited",
    "service_unavailable",
    "service_refused",
    "malformed_reply",
    # Pull requests
    "not_open",
    "head_changed",
    "pull_not_ready",
    "untrusted_author",
    # Jira
    "wrong_project",
    "already_claimed",
    "transition_unavailable",
    "uncertain",
    # Remote jobs
    "job_changed",
    "job_uncertain",
    "job_ended",
    "request_changed",
    "request_unresolved",
    # Context connections
    "already_connected",
    "not_connected",
    "login_failed",
    "wrong_account",
    "no_keyring",
    "terminal_only",
    "tool_refused",
    # Context packets
    "context_not_configured",
    "context_not_prepared",
    "context_changed",
    "context_expired",
    "context_missing",
    "context_superseded",
    "context_unauthorized",
    "context_unavailable",
    "context_paused",
    "no_work_item",
    "no_feedback",
    "recipient_refused",
    "refresh_required",
    "work_order_exists",
    "publication_uncertain",
]


class SegueError(Exception):
    """An expected failure. `code` is for programs, `message` names the cause, and `hint` gives the next step."""

    def __init__(self, code: ErrorCode, message: str, hint: str | None = None) -> None:
        super().__init__(code, message, hint)
        self.code: ErrorCode = code
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return self.message


def cause(error: BaseException) -> str:
    """Describe an exception in words for a message, without Python's `[Errno 28]`."""
    if isinstance(error, OSError) and error.strerror:
        if error.filename:
            return f"{error.strerror}: {error.filename}"
        return error.strerror
    return str(error) or type(error).__name__


def suggestion(word: str, known: list[str]) -> str:
    """Return a hint for a mistyped name: the closest known name, or else all the known names."""
    from difflib import get_close_matches

    matches = get_close_matches(word.lower(), known, n=1)
    if matches:
        return f"Did you mean {matches[0]}?"
    return f"Use one of: {', '.join(known)}."
