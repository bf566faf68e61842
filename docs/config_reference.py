"""Write config/README.md and workflow/schemas/ from the classes in emshower.settings: `make docs`."""

import ast
import inspect
import itertools
import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
import yaml

from emshower.config import ROOT, is_section, load, types_of
from emshower.settings import Settings
from emshower.settings.samples import Row
from emshower.settings.types import Section

NOTICE = "Written by `make docs` from workflow/emshower/settings/. Edit the classes there, not this file."
INTRODUCTION = f"""\
# Configuration

<!-- {NOTICE} -->

Each of these changes the defaults below, a later one overriding an earlier one:

| How | `emshower run` | Plain `snakemake` |
|---|---|---|
| A detector: a preset in `detectors/`, or a YAML file laid out like one | `--detector snd` | `--config detector=snd` |
| A file with only the keys that you change | `--config mine.yaml` | `--configfile mine.yaml` |
| One key | `--set cluster.method=mst` | `--config 'cluster={{method: mst}}'` |

The result is checked before any job starts, and an unknown or repeated key is an error. An editor can check a file
against `workflow/schemas/config.schema.yaml`. A detector file of your own needs only the keys in which it differs from
`opera`. With `--model`, the settings that the model was trained with replace the defaults; those of `detector`,
`selection`, `neighbours`, `chains`, `model` and `refine` (except `selection.check` and `refine.enabled`)
cannot be changed.

## The sample sheet

`samples.tsv` is the demo's sheet. Give your own with `--samples`, or with the key `samples`. It has a header and one
row for each sample, with tabs between the columns. Only `sample` is required. Lines that begin with `#`, columns of
your own, spaces around a cell and capitals in the header make no difference.
"""
BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}


def meanings(cls: type[Section]) -> dict[str, str]:
    """The text below each key of a class."""
    own = (each for each in cls.__mro__ if issubclass(each, Section))
    return {
        key.target.id: " ".join(text.value.value.split())
        for each in own
        for key, text in itertools.pairwise(ast.parse(inspect.getsource(each)).body[0].body)
        if isinstance(key, ast.AnnAssign) and isinstance(text, ast.Expr)
    }


def schema(cls: type[Section], values: dict[str, Any]) -> dict[str, Any]:
    """The JSON Schema of a file that changes any of the keys, whose defaults are `values`."""
    properties, texts = {}, meanings(cls)
    for key, hint in types_of(cls).items():
        if is_section(hint):
            node = {"description": texts.get(key) or " ".join(hint.__doc__.split()), **schema(hint, values[key])}
        else:
            node = {"description": texts[key], **_inlined(msgspec.json.schema(hint))}
            node |= {"default": values[key]} if key in values else {}
        properties[key] = node
    return {"type": "object", "additionalProperties": False, "properties": properties}


def _inlined(node: dict[str, Any]) -> dict[str, Any]:
    """A list or mapping of sections, with the sections' own keys in place of a reference to them."""
    if "$defs" not in node:
        return node
    (name,) = node.pop("$defs")
    sections = (each for direct in Section.__subclasses__() for each in (direct, *direct.__subclasses__()))
    (cls,) = (each for each in sections if each.__name__ == name)
    fields = msgspec.structs.fields(cls)
    own = schema(cls, {field.name: field.default for field in fields if not field.required})
    own["required"] = [field.name for field in fields if field.required]
    return node | {"items" if "items" in node else "additionalProperties": own}


def _allowed(node: dict[str, Any]) -> str:
    if "anyOf" in node:
        return ", ".join(map(_allowed, node["anyOf"]))
    if "enum" in node:
        return ", ".join(f"`{choice}`" for choice in node["enum"])
    if node.get("type") == "array" and "enum" in (node.get("items") or ()):
        return f"list of {_allowed(node['items'])}"
    kind = {"array": "list", "object": "mapping", "string": "text", "null": "`null`"}.get(node["type"], node["type"])
    return " ".join([kind, *(f"{sign} {_text(node[bound])}" for bound, sign in BOUNDS.items() if bound in node)])


def _text(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_text, value))}]"
    if isinstance(value, float) and math.isfinite(value) and value == int(value):
        return str(int(value))
    return value if isinstance(value, str) else json.dumps(value)


def _rows(properties: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for key, node in properties.items():
        if "properties" in node:
            yield f"| `{prefix}{key}` | | | | {node['description']} |"
            yield from _rows(node["properties"], f"{prefix}{key}.")
            continue
        value = node.get("default", "")
        default = ", ".join(f"`{name}`" for name in value) if isinstance(value, dict) else _text(value)
        default = f"`{default}`" if default and not isinstance(value, dict) else default
        unit = next((each["unit"] for each in (node, *node.get("anyOf", ())) if "unit" in each), "")
        cells = [f"`{prefix}{key}`", default, unit, _allowed(node), node["description"]]
        yield f"| {' | '.join(cell.replace('|', '&#124;') for cell in cells)} |"
        for kind, mark in (("items", "[]"), ("additionalProperties", ".NAME")):
            yield from _rows((node.get(kind) or {}).get("properties", {}), f"{prefix}{key}{mark}.")


def pages() -> dict[Path, str]:
    config = schema(Settings, json.loads(msgspec.json.encode(load({"simulate.scenario": "base"}))))
    config["properties"]["simulate"]["properties"]["scenario"]["default"] = load().simulate.scenario
    sheet = schema(Row, {key: value for key, value in msgspec.to_builtins(Row("")).items() if value})
    head = ["| Key | Default | Unit | Values | Meaning |", "|---|---|---|---|---|"]
    lines = [INTRODUCTION, head[0].replace("Key", "Column"), head[1], *_rows(sheet["properties"])]
    plain = {key: node for key, node in config["properties"].items() if "properties" not in node}
    lines += ["", "## Top-level keys", "", *head, *_rows(plain)]
    for key, node in config["properties"].items():
        if key not in plain:
            lines += ["", f"## `{key}`", "", node["description"], "", *head, *_rows(node["properties"], f"{key}.")]
    config["properties"]["detector"]["type"] = ["object", "string"]
    written = {ROOT / "config" / "README.md": "\n".join(lines) + "\n"}
    for name, content in (("config", config), ("samples", sheet | {"required": ["sample"]})):
        fields = {"$schema": "https://json-schema.org/draft/2020-12/schema", **content}
        top = yaml.safe_dump({key: fields[key] for key in fields if key != "properties"}, sort_keys=False)
        each = (f"  {key}: {json.dumps(node, ensure_ascii=False)}\n" for key, node in fields["properties"].items())
        written[ROOT / f"workflow/schemas/{name}.schema.yaml"] = f"# {NOTICE}\n{top}properties:\n{''.join(each)}"
    return written


if __name__ == "__main__":
    for path, text in pages().items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
