"""A tool and its parts. Each part's module is imported only when that part is first used."""

from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from segue.core.errors import SegueError
from segue.core.system import find_program

if TYPE_CHECKING:
    from segue.tools.driver import Driver
    from segue.tools.host import Host
    from segue.tools.instructions import Instructions
    from segue.tools.meter import Meter
    from segue.tools.reader import Reader
    from segue.tools.runner import Runner
    from segue.tools.store import Store
    from segue.tools.watch import Watch
    from segue.tools.wiring import Wiring
    from segue.tools.writer import Writer


class Entry(NamedTuple):
    """A tool's entry in the registry."""

    name: str
    label: str  # the name that people read
    program: str | None  # the command that starts it
    writing: Literal["verified", "unverified", "none"]  # "verified" if the real tool has resumed Segue's copies
    aliases: tuple[str, ...] = ()
    tested: tuple[str, ...] = ()  # the versions of its program that the tests run
    hooks_of: str | None = None  # a tool whose hooks it runs, and whose mail it therefore gets
    is_headless: bool = False  # whether it has a runner
    # Set if it also runs the hooks in other tools' settings: the variable that gives a hook the conversation's id.
    foreign_hook_variable: str | None = None


def base_name(tool_name: str) -> str:
    """Return a tool's name without any profile: `claude` for `claude:work`."""
    return tool_name.partition(":")[0]


class Tool:
    """A coding agent product. `root` and `window` are the user's overrides, if any.

    Its parts come from its folder: `store.py` exports its class as `STORE`, `reader.py` as `READER`, and so on.
    """

    def __init__(self, entry: Entry, root: Path | None = None, window: int | None = None) -> None:
        self.name = entry.name
        self.label = entry.label
        self.program = entry.program
        self.writing = entry.writing
        self.aliases = entry.aliases
        self.tested = entry.tested
        self.hooks_of = entry.hooks_of
        self.is_headless = entry.is_headless
        self.window = window
        self.base_name = entry.name  # the same as `name`, unless this is a profile
        self.profile_name: str | None = None
        self.profiles: list[Tool] = []
        self.flags: list[str] = []  # the user's usual flags for the program, for `segue open`
        self._root = root

    @property
    def file_name(self) -> str:
        """The tool's name as part of a file's name, in which Windows allows no colon."""
        return self.name.replace(":", ".")

    def with_profile(self, profile_name: str, root: Path) -> "Tool":
        """Return this tool with the store at `root`, under a name such as `claude:work`.

        Call this before any part of the tool is used, because the parts keep the store that they were made with.
        """
        from copy import copy

        profile = copy(self)
        profile.name = f"{self.name}:{profile_name}"
        profile.label = f"{self.label} ({profile_name})"
        profile.profile_name = profile_name
        profile.profiles = []
        profile.store = self._part_class("store")(profile.name, root)
        profile.store.pin_root(root)
        return profile

    @cached_property
    def store(self) -> "Store":
        """The part that finds conversations."""
        store: Store = self._part_class("store")(self.name, self._root)
        return store

    @cached_property
    def reader(self) -> "Reader":
        """The part that reads conversations."""
        reader: Reader = self._part_class("reader")(self.store)
        return reader

    @cached_property
    def host(self) -> "Host":
        """The part that recognises the running program, and resumes conversations."""
        host: Host = self._part_class("host")(self.store)
        return host

    @cached_property
    def instructions(self) -> "Instructions":
        """The part that names the instruction files that the tool loads. A tool's folder may leave it out."""
        from importlib.util import find_spec

        from segue.tools.instructions import Instructions

        has_own = find_spec(self._module_name("instructions")) is not None
        part_class: type[Instructions] = self._part_class("instructions") if has_own else Instructions
        return part_class(self.store)

    @cached_property
    def meter(self) -> "Meter":
        """The part that reads requests and quota. A tool without its own gets the base class."""
        from importlib.util import find_spec

        from segue.tools.meter import Meter

        has_own = find_spec(self._module_name("meter")) is not None
        part_class: type[Meter] = self._part_class("meter") if has_own else Meter
        return part_class(self)

    @cached_property
    def wiring(self) -> "Wiring":
        """The part that connects hooks, skills and the MCP server."""
        wiring: Wiring = self._part_class("wiring")(self.store)
        return wiring

    @cached_property
    def writer(self) -> "Writer":
        """The part that writes copies. Raises `no_adapter` for a read-only tool."""
        if self.writing == "none":
            hint = "Run segue tools to see which tools it can write."
            raise SegueError("no_adapter", f"Segue can read {self.label} but cannot write it.", hint)
        writer: Writer = self._part_class("writer")(self)
        return writer

    @cached_property
    def runner(self) -> "Runner":
        """The part that runs headless turns. It exists only if `is_headless` is set."""
        runner: Runner = self._part_class("runner")(self)
        return runner

    @cached_property
    def watch_class(self) -> "type[Watch]":
        """The part that sees a usage limit on the tool's screen. It is optional, and made anew for each launch."""
        from segue.tools.watch import NoWatch

        try:
            watch_class: type[Watch] = self._part_class("watch")
        except ModuleNotFoundError as error:
            if not str(error.name).endswith(".watch"):
                raise
            return NoWatch
        return watch_class

    @cached_property
    def driver_class(self) -> "type[Driver]":
        """The part that runs the tool against the scripted model. It exists only if `has_driver` says so."""
        driver_class: type[Driver] = self._part_class("driver")
        return driver_class

    def has_driver(self) -> bool:
        """Say whether `segue selftest` can test the tool. This does not import the driver."""
        from importlib.util import find_spec

        return find_spec(self._module_name("driver")) is not None

    def program_path(self) -> str | None:
        """Return the path of the tool's program, if it is on the PATH."""
        return find_program(self.program) if self.program else None

    def is_installed(self) -> bool:
        """Say whether the tool has a store or a program on this machine."""
        return self.store.exists() or self.program_path() is not None

    def require_installed(self) -> None:
        """Raise `tool_unavailable` unless the tool is installed."""
        if self.is_installed():
            return
        missing = f"no store at {self.store.root}"
        if self.program:
            missing += " and no program"
        hint = f"Install it and run it once, or set tools.{self.name}.root in Segue's settings."
        raise SegueError("tool_unavailable", f"{self.label} is not installed: there is {missing}.", hint)

    def _part_class(self, part: str) -> Any:
        """Import one module of the tool's folder, and return the class that it exports."""
        module = import_module(self._module_name(part))
        return getattr(module, part.upper())

    def _module_name(self, part: str) -> str:
        package = self.base_name.replace("-", "_")
        return f"segue.tools.{package}.{part}"
