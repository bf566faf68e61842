"""Write config/README.md from the schemas and the defaults: `make docs`."""

import json
from collections.abc import Iterator
from typing import Any

from emshower.config import ROOT, SCHEMAS, load, read_yaml, schema

INTRODUCTION = """\
# Configuration

<!-- Written by `make docs` from workflow/schemas/. Edit the schemas, not this page. -->

Defaults are in this folder's YAML files, and detector presets in `detectors/`. Each of these changes them, a later
one overriding an earlier one:

| How | `emshower run` | Plain `snakemake` |
|---|---|---|
| A detector: a preset, or a YAML file laid out like one | `--detector snd` | `--config detector=snd` |
| A file with only the keys that you change | `--config mine.yaml` | `--configfile mine.yaml` |
| One key | `--set cluster.method=mst` | `--config 'cluster={method: mst}'` |

The result is checked before any job starts, and an unknown key is an error. A detector file of your own needs only the
keys in which it differs from `opera`. With `--model`, the model's recorded settings replace the defaults; those of
`detector`, `neighbours`, `chains`, `model` and `refine` (except `refine.enabled`) cannot be changed.

## The sample sheet

`samples.tsv` is the demo's sheet. Give your own with `--samples`, or with the key `samples`. It has a header and one
row for each sample, with tabs between the columns. Only `sample` is required, and lines that begin with `#` are
skipped.
"""


def _cell(text: str) -> str:
    return " ".join(text.split()).replace("|", "\\|")


def _meaning(node: dict[str, Any]) -> str:
    text = node["description"]
    choices = [f"`{choice}`" for choice in node.get("enum", node.get("items", {}).get("enum", ()))]
    return text if all(choice in text for choice in choices) else f"{text} Values: {', '.join(choices)}."


def _rows(properties: dict[str, Any], values: dict[str, Any], prefix: str) -> Iterator[str]:
    for key, node in properties.items():
        value = values.get(key)
        if "properties" in node:
            yield f"| `{prefix}{key}` | | {_cell(node['description'])} |"
            yield from _rows(node["properties"], value or {}, f"{prefix}{key}.")
            continue
        if isinstance(value, dict) and len(json.dumps(value)) > 60:
            default = ", ".join(f"`{name}`" for name in value)
        else:
            default = f"`{value if isinstance(value, str) else json.dumps(value)}`" if key in values else ""
        yield f"| `{prefix}{key}` | {_cell(default)} | {_cell(_meaning(node))} |"


def reference() -> str:
    config, properties = load(), schema()["properties"]
    columns = read_yaml(SCHEMAS / "samples.schema.yaml")["properties"]
    head = ["| Key | Default | Meaning |", "|---|---|---|"]
    lines = [INTRODUCTION, "| Column | Meaning |", "|---|---|"]
    lines += [f"| `{name}` | {_cell(node['description'])} |" for name, node in columns.items()]
    plain = {key: node for key, node in sorted(properties.items()) if "properties" not in node}
    lines += ["", "## Top-level keys", "", *head, *_rows(plain, config, "")]
    for key, node in sorted(properties.items()):
        if key not in plain:
            lines += ["", f"## `{key}`", "", _cell(node["description"]), "", *head]
            lines += _rows(node["properties"], config[key], f"{key}.")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    (ROOT / "config" / "README.md").write_text(reference())
