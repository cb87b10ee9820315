"""Describe Segue's public interface as flat entries, each a name and its facts.

An input is named `OWNER :: INPUT`, such as `segue copy :: --to`. A result field is named by its path from a public
function, such as `run().tasks[].state`. No entry names a module or a private class, so those can be renamed freely.
"""

import argparse
import asyncio
import dataclasses
import inspect
import os
import sys
import types
import typing
from collections.abc import Collection, Mapping

from mcp import Client, StdioServerParameters

import segue
from segue.cli.main import ALIASES, COMMANDS, parser_of
from segue.core.errors import ErrorCode
from tests.promises.printed_json import printed_json


def describe_interface():
    """Return every entry, by section. This runs commands, so it needs a throwaway home."""
    return {
        "commands": dict(commands()),
        "python": dict(python_names()),
        "results": result_fields(),
        "json": printed_json(),
        "errors": {code: {} for code in typing.get_args(ErrorCode)},
        "mcp": dict(mcp_tools()),
    }


def commands():
    for name in COMMANDS:
        yield from _command(f"segue {name}", parser_of(name))
    for alias, name in ALIASES.items():
        yield f"segue {alias}", {"alias_of": name}


def _command(command, parser):
    yield command, {}
    positionals = [action for action in parser._actions if not action.option_strings]
    for action in parser._actions:
        names = action.option_strings or [f"positional {positionals.index(action) + 1}"]
        for name in names:
            yield f"{command} :: {name}", _argument(action)
        if isinstance(action, argparse._SubParsersAction):
            for name, subparser in action.choices.items():
                yield from _command(f"{command} {name}", subparser)


def _argument(action):
    # Python versions disagree on `required` for a positional that takes any number of words.
    is_required = action.required and action.nargs not in ("*", argparse.REMAINDER)
    facts = {"required": is_required, "nargs": action.nargs}
    if not is_required and action.default is not argparse.SUPPRESS:
        facts["default"] = _default(action.default)
    if action.choices is not None:
        facts["choices"] = sorted(action.choices)
    return facts


def _default(value):
    if isinstance(value, list | tuple):
        return list(value)
    if value is None or isinstance(value, str | int | float):
        return value
    return f"a {type(value).__name__}"


def python_names():
    for name in segue.__all__:
        value = getattr(segue, name)
        if inspect.isclass(value):
            yield from _class(name, value)
        elif inspect.isfunction(value):
            yield from _function(name, value)
        else:
            yield name, {}


def _class(name, cls):
    if typing.is_typeddict(cls):
        yield name, {}
        return
    yield from _function(name, cls)
    own_classes = [base for base in cls.__mro__ if base.__module__.startswith("segue.")]
    members = {member for base in own_classes for member in vars(base) if not member.startswith("_")}
    for member in sorted(members):
        value = getattr(cls, member)
        if inspect.isroutine(value):
            yield from _function(f"{name}.{member}", value)
        elif isinstance(value, property):
            yield f"{name}.{member}", {"kind": "property"}


def _function(name, function):
    yield name, {}
    for position, parameter in enumerate(inspect.signature(function).parameters.values(), start=1):
        is_variadic = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        has_default = parameter.default is not parameter.empty
        facts = {"required": not has_default and not is_variadic, "kind": parameter.kind.description}
        if parameter.kind in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD):
            facts["position"] = position
        if has_default:
            facts["default"] = _default(parameter.default)
        yield f"{name} :: {parameter.name}", facts


def result_fields():
    entries = {}
    for name in segue.__all__:
        function = getattr(segue, name)
        if inspect.isfunction(function):
            _add_type(entries, f"{name}()", typing.get_type_hints(function)["return"], parents=())
    return entries


def _add_type(entries, path, annotation, parents):
    """Add the entry for `path`, and an entry for everything inside its type."""
    facts = entries.setdefault(path, {"types": []})
    origin = typing.get_origin(annotation) or annotation
    arguments = typing.get_args(annotation)

    def add(suffix, inner):
        _add_type(entries, path + suffix, inner, (*parents, annotation))

    if origin in (typing.Union, types.UnionType):
        for member in arguments:
            add("", member)
        return
    if origin is typing.Literal:
        facts["values"] = sorted({*facts.get("values", ()), *arguments})
        origin = type(arguments[0])

    kind = _kind(origin)
    facts["types"] = sorted({*facts["types"], kind})
    fields = _fields(origin)
    if fields and annotation not in parents:
        tag = getattr(getattr(origin, "__struct_config__", None), "tag", None)
        for field, inner in fields.items():
            add(f"<{tag}>.{field}" if tag else f".{field}", inner)
    elif kind == "dict" and arguments and arguments[1] not in (typing.Any, object):
        add("{}", arguments[1])
    elif kind == "list":
        for item in arguments:
            if item is not Ellipsis:
                add("[]", item)


def _kind(cls):
    """Name a type by how a caller uses it. A record's fields are attributes, and a dict's fields are keys."""
    if cls in (typing.Any, object):
        return "any"
    if cls is types.NoneType:
        return "null"
    if issubclass(cls, Mapping):
        return "dict"
    if _fields(cls):
        return "record"
    if issubclass(cls, str):
        return "str"
    return "list" if issubclass(cls, Collection) else cls.__name__


def _fields(cls):
    """Return the fields of a NamedTuple, Struct, dataclass or TypedDict with their types. Other types have none."""
    if typing.is_typeddict(cls):
        return typing.get_type_hints(cls)
    if dataclasses.is_dataclass(cls):
        names = [field.name for field in dataclasses.fields(cls)]
    else:
        names = getattr(cls, "_fields", None) or getattr(cls, "__struct_fields__", ())
    hints = typing.get_type_hints(cls) if names else {}
    return {name: hints[name] for name in names}


def mcp_tools():
    for tool in asyncio.run(_list_mcp_tools()):
        yield tool.name, {"read_only": tool.annotations.read_only_hint}
        required = tool.input_schema.get("required", [])
        for name, schema in tool.input_schema["properties"].items():
            yield f"{tool.name} :: {name}", {"required": name in required, **_schema(schema)}


async def _list_mcp_tools():
    server = StdioServerParameters(command=sys.executable, args=["-m", "segue", "mcp"], env=dict(os.environ))
    async with Client(server) as client:
        return (await client.list_tools()).tools


def _schema(schema):
    """Return what a JSON schema accepts, without its wording."""
    facts = {"accepts": []}
    for form in schema.get("anyOf", [schema]):
        item_type = form.get("items", {}).get("type")
        facts["accepts"].append(f"array of {item_type}" if item_type else form["type"])
        facts |= {limit: form[limit] for limit in ("minimum", "maximum") if limit in form}
        if "enum" in form:
            facts["choices"] = sorted(form["enum"])
    if "default" in schema:
        facts["default"] = schema["default"]
    return facts
