"""Config keys from `--config`, `--set` and `--scan`."""

import argparse
from typing import Any

from msgspec.inspect import NoneType, StrType, VarTupleType, type_info

from emshower.config import Changes, is_section, parse_yaml, read_yaml, types_of
from emshower.data.errors import InputError
from emshower.settings import Settings


def layers(arguments: argparse.Namespace) -> list[Changes]:
    """The keys of `--config`, then those of each `--set`, then `--region`."""
    pairs = (_assignment("--set", text) for text in arguments.set)
    given = [{key: _value(key, text)} for key, text in pairs]
    given += [{"tiles.region": arguments.region}] if getattr(arguments, "region", None) else []
    return [read_yaml(arguments.config) if arguments.config else {}, *given]


def scan(texts: list[str]) -> dict[str, list[Any]]:
    values: dict[str, list[Any]] = {}
    for key, listed in (_assignment("--scan", text) for text in texts):
        values.setdefault(key, []).extend(_value(key, text) for text in listed.split(","))
    return values


def _assignment(option: str, text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals or not key.strip():
        raise InputError(f"{option} {text}: write it as KEY=VALUE, such as cluster.radius=250")
    return key.strip(), value


def _value(key: str, text: str) -> Any:
    """`text` as YAML, except where the key takes only text: a sample may be called 021, and a column `no`."""
    hint: Any = Settings
    for part in key.split("."):
        hint = types_of(hint).get(part) if is_section(hint) else None
    kind = type_info(hint or Any)
    options = {type(each) for each in getattr(kind, "types", [kind])} - {NoneType}
    if text != "null" and options == {StrType}:
        return text
    value = parse_yaml(text, f"{key}={text}")
    return [value] if options == {VarTupleType} and not isinstance(value, list | None) else value
