"""Config keys from `--config`, `--set` and `--scan`."""

import argparse
from typing import Any

from emshower.config import Config, parse_yaml, read_yaml, schema
from emshower.data.errors import InputError


def overrides(arguments: argparse.Namespace) -> Config:
    """The keys of `--config`, then those of each `--set`."""
    changes = read_yaml(arguments.config) if arguments.config else {}
    for text in arguments.set:
        key, value = _assignment("--set", text)
        changes[key] = _value(key, value)
    return changes


def scan(texts: list[str]) -> dict[str, list[Any]]:
    pairs = (_assignment("--scan", text) for text in texts)
    return {key: [_value(key, value) for value in values.split(",")] for key, values in pairs}


def _assignment(option: str, text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals or not key.strip():
        raise InputError(f"{option} {text}: write it as KEY=VALUE, such as cluster.radius=250")
    return key.strip(), value


def _value(key: str, text: str) -> Any:
    """`text` as YAML, except where the key takes only text: a sample may be called 021, and a column `no`."""
    node = schema()
    for part in key.split("."):
        node = node.get("properties", {}).get(part, {})
    kinds = node.get("type", [])
    if text != "null" and kinds in ("string", ["string", "null"]):
        return text
    value = parse_yaml(text, f"{key}={text}")
    return [value] if kinds == "array" and not isinstance(value, list) else value
