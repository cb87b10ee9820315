"""Find out which agent is running this command."""

import os

from segue.history.stores import Found
from segue.tools.profiles import store_in_use
from segue.tools.registry import all_tools
from segue.tools.tool import Tool


def callers() -> list[Tool]:
    """Return the tools whose variables are set. There may be several, since agents inherit each other's variables."""
    candidates = [tool for tool in all_tools().values() if tool.host.is_caller(os.environ)]
    borrowed = {name for tool in candidates for name in tool.host.borrowed_variables}
    environment = {name: value for name, value in os.environ.items() if name not in borrowed}
    return [tool for tool in candidates if tool.host.is_caller(environment)]


def calling_conversation(tools: list[Tool]) -> Found | None:
    """Return the most recently written of the conversations that the variables of `tools` name."""
    named = []
    for tool in tools:
        conversation_id = tool.host.calling_id(os.environ)
        owner = store_in_use(tool)
        ref = owner.store.locate(conversation_id) if conversation_id else None
        if ref:
            named.append(Found(owner, ref))
    return max(named, key=lambda found: found.ref.modified, default=None)


def calling_tool() -> Tool | None:
    """Return the calling tool. If the environment names several, the newest conversation decides."""
    if tool := sole_caller():
        return tool
    conversation = calling_conversation(callers())
    return all_tools()[conversation.tool.base_name] if conversation else None


def sole_caller() -> Tool | None:
    """Return the calling tool, if the environment leaves no doubt. Tools that share their hooks count as one."""
    tools = callers()
    names = {tool.hooks_of or tool.name for tool in tools}
    return tools[0] if len(names) == 1 else None
