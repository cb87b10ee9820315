"""The field numbers of the protobuf messages in a chat's database, with one class for each kind of message.

Cursor publishes no schema, so the names are Segue's own.
"""


class Root:
    """The blob that the `meta` row names. Its messages, turns and archives are lists of blob ids."""

    MESSAGES = 1
    TURNS = 8
    MODE = 10
    OLD_ARCHIVE = 11
    ARCHIVES = 13
    TIME = 26


class Archive:
    """The messages that one compaction summarised."""

    MESSAGES = 1


class Turn:
    """Either a prompt with the agent's work, or a command that the person ran."""

    AGENT = 1
    SHELL = 2


class AgentTurn:
    """The blob ids of a prompt, and of the steps that answer it."""

    PROMPT = 1
    STEPS = 2


class Prompt:
    """What the person typed."""

    TEXT = 1
    ID = 2


class Step:
    """One of three things that the agent did."""

    REPLY = 1
    CALL = 2
    REASONING = 3


class Words:
    """A step's reply or reasoning."""

    TEXT = 1


class Call:
    """A call's id, and a `CallBody` in the field for its kind."""

    SHELL = 1
    READ = 8
    EDIT = 12
    ID = 57


class CallBody:
    """A call's arguments and, once it has finished, its `CallOutcome`."""

    ARGUMENTS = 1
    OUTCOME = 2


class CallOutcome:
    """A success or an error. Edits have their errors in a different field from other calls."""

    SUCCESS = 1
    ERROR = 2
    EDIT_ERROR = 7


class ShellArguments:
    """The arguments of a shell command."""

    COMMAND = 1
    CALL_ID = 4


class ShellResult:
    """A shell command's success or error."""

    COMMAND = 1
    EXIT_CODE = 3
    STDOUT = 5
    STDERR = 6


class FileArguments:
    """The arguments of a read or an edit."""

    PATH = 1
    NEW_TEXT = 6


class ReadResult:
    """A read's success. Its error has only the text."""

    TEXT = 1
    LINE_COUNT = 4
    PATH = 7


class EditSuccess:
    """An edit that was made."""

    PATH = 1
    LINES_ADDED = 3
    LINES_REMOVED = 4
    DIFF = 5
    OLD_TEXT = 6
    NEW_TEXT = 7
    MESSAGE = 8


class EditError:
    """An edit that failed."""

    PATH = 1
    MESSAGE = 2
