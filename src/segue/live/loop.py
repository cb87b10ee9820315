"""The loop of `segue open`: start an agent, watch it, stop it at a usage limit, and hand its conversation over."""

from collections.abc import Iterator
from contextlib import contextmanager

from segue.core.errors import SegueError, cause
from segue.core.terminal_modes import Terminal
from segue.history.usage.limits import Limit, record_limit
from segue.live.agent import Agent, Start
from segue.live.handover import Handovers
from segue.live.notices import Notices
from segue.live.order import choose_tool, tools_after
from segue.live.signals import Signals
from segue.tools.tool import Tool


class Loop:
    """Keeps one thread going across the tools in `order`.

    `current` says how the latest agent was started. `limits` has the latest limit that each tool hit, by its name.
    """

    def __init__(
        self, first: Start, order: list[Tool], handovers: Handovers, terminal: Terminal, notices: Notices
    ) -> None:
        self.current = first
        self.limits: dict[str, Limit] = {}
        self.signals = Signals(terminal)
        self._order = order
        self._handovers = handovers
        self._terminal = terminal
        self._notices = notices
        self._way_back: Start | None = None  # the conversation that hit a limit, in case its handover fails

    def run(self) -> int:
        """Run agents until the person quits, and return the last agent's exit status.

        Whatever goes wrong in a handover, the person is told why, and gets back the conversation that it began from.
        """
        while True:
            try:
                return self._carry_on_until_done()
            except Exception as error:
                if not self._way_back:
                    raise
                self._notices.handover_failed(_explain(error), self._way_back.tool)
                self.current = self._way_back
                self._way_back = None  # if that tool does not reopen either, give up

    def _carry_on_until_done(self) -> int:
        """Let the person work in an agent. At each usage limit, hand the thread to the next tool."""
        while True:
            with self._start_agent() as agent:
                sighting = agent.wait_for_limit_or_exit()
                if sighting is None:
                    return self._exit_code_of(agent)
                agent.stop()

            self._way_back = self._handovers.reopen(self.current, sighting.ref)
            limit = record_limit(agent.tool.name, sighting.resets_at)
            self.limits[agent.tool.name] = limit
            self._notices.limit_reached(agent.tool, limit)

            next_tool = self._wait_for_available_tool(agent.tool)
            self.current = self._hand_over(self._way_back, next_tool)

    @contextmanager
    def _start_agent(self) -> Iterator[Agent]:
        """Start the current agent, with a warning if Segue will not see its limit. Stop it if the block ends early."""
        with Agent(self.current, self._terminal, self.signals) as agent:
            blind_because = agent.prepare()
            if blind_because:
                self._notices.warn(f"Segue cannot see a usage limit in {agent.tool.label}: {blind_because}.")
            agent.launch()
            yield agent

    def _exit_code_of(self, agent: Agent) -> int:
        """Return an agent's exit status. Raises `tool_unavailable` if the agent was to take over, and did not start."""
        if self._way_back and agent.failed_to_start():
            message = f"{agent.tool.label} exited at once, with status {agent.exit_code}."
            raise SegueError("tool_unavailable", message)
        return agent.exit_code

    def _wait_for_available_tool(self, limited: Tool) -> Tool | None:
        """Choose the next tool, and wait out the notice or the countdown. Returns None if the person cancels."""
        tool, limit = choose_tool(tools_after(limited, self._order))
        if limit:
            is_cancelled = self._notices.is_countdown_cancelled(tool, limit)
        else:
            is_cancelled = self._notices.is_switch_cancelled(limited, tool)
        return None if is_cancelled else tool

    def _hand_over(self, limited: Start, next_tool: Tool | None) -> Start:
        """Return the start of the next agent. Without a next tool, the limited conversation is only reopened."""
        if next_tool and next_tool.name != limited.tool.name:
            return self._handovers.hand_over(limited, next_tool)

        self._way_back = None
        if next_tool:
            return self._handovers.resume_after_reset(limited)
        self._notices.say(f"Cancelled. Reopening the conversation in {limited.tool.label}.")
        return limited


def _explain(error: Exception) -> str:
    """Return an error's cause, followed by its hint if it has a hint."""
    if isinstance(error, SegueError) and error.hint:
        return f"{error.message} {error.hint}"
    return cause(error)
