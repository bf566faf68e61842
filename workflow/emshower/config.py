"""The configuration: bundled defaults, a detector preset and the user's overrides, merged and checked."""

import copy
import functools
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

from emshower.data.errors import InputError

T = TypeVar("T")
Config = dict[str, Any]

PACKAGE = Path(__file__).resolve().parent
# A wheel carries the checkout's Snakefile, config/, workflow/, envs/, profiles/ and resources/ under bundle/.
ROOT = PACKAGE / "bundle" if (PACKAGE / "bundle").is_dir() else PACKAGE.parents[1]
RESOURCES = ROOT / "resources"
SCHEMAS = ROOT / "workflow" / "schemas"
DETECTORS = ROOT / "config" / "detectors"
_USERS_NAMES = ("scan", "comparisons", "skip")  # users choose the keys in these, so a dot is part of the name


def load(overrides: Mapping[str, Any] | None = None) -> Config:
    """The defaults with `overrides` (dotted or nested keys) applied, checked against the schema.

    `detector` may be a preset's name or a YAML file: a partial config that is applied before the other overrides.
    """
    config = copy.deepcopy(defaults())
    changes = dict(overrides or {})
    config = merged(config, preset(config.pop("detector")))
    if isinstance(changes.get("detector"), str | Path):
        config = merged(config, preset(str(changes.pop("detector"))))
    config = merged(config, changes)
    validate(config, schema())
    return config


def preset(name: str, start: Path = Path()) -> Config:
    """The partial config of a bundled detector, or of the user's YAML file, whose path begins at `start`."""
    bundled = {path.stem: path for path in sorted(DETECTORS.glob("*.yaml"))}
    path = bundled.get(name, start / name)
    if not path.is_file():
        raise InputError(f"detector {name!r} is neither a preset ({', '.join(bundled)}) nor a YAML file")
    content = read_yaml(path)
    if name not in bundled and isinstance(content.get("detector", {}), dict):
        content["detector"] = {"name": path.stem, **content.get("detector", {})}
    return content


def typed(cls: type[T], section: Mapping[str, Any]) -> T:
    """Build the (nested) NamedTuple `cls` from the keys of `section` that are named like its fields."""
    return cls(**{name: _converted(hint, section[name]) for name, hint in get_type_hints(cls).items()})


def _converted(hint: Any, value: Any) -> Any:
    options = (hint, *get_args(hint))
    if get_origin(hint) in (list, tuple):
        return get_origin(hint)(_converted(get_args(hint)[0], item) for item in value)
    if get_origin(hint) is dict:
        return {key: _converted(get_args(hint)[1], item) for key, item in value.items()}
    if isinstance(value, Mapping):
        return next((typed(option, value) for option in options if hasattr(option, "_fields")), value)
    if isinstance(value, list):
        return next((_converted(option, value) for option in options if get_origin(option) in (list, tuple)), value)
    if type(value) in (int, float) and type(value) not in options:
        # YAML's 300 and 300.0 must reach a kernel as one type, or it is compiled twice.
        return next((number(value) for number in (float, int) if number in options), value)
    return value


def merged(base: Mapping[str, Any], changes: Mapping[str, Any], dotted: bool = True) -> Config:
    """`base` with `changes` applied: mappings are merged key by key, and anything else is replaced."""
    result = dict(base)
    for key, value in changes.items():
        head, dot, rest = str(key).partition(".") if dotted else (str(key), "", "")
        if dot:
            value = {rest: value}
        if isinstance(value, Mapping):
            old = result.get(head)
            value = merged(old if isinstance(old, Mapping) else {}, value, dotted and head not in _USERS_NAMES)
        result[head] = value
    return result


def flattened(config: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Every value with its dotted key."""
    for key, value in config.items():
        if isinstance(value, Mapping) and value:
            yield from flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def parse_yaml(text: str | bytes, source: object) -> Any:
    import re

    import yaml

    class Loader(yaml.CSafeLoader):
        """Reads 1e-3 as a number, as YAML 1.2 and physicists do."""

    exponent = re.compile(r"^[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$")
    Loader.add_implicit_resolver("tag:yaml.org,2002:float", exponent, list("-+0123456789."))
    try:
        return yaml.load(text, Loader)
    except yaml.YAMLError as error:
        raise InputError(f"{source}: not valid YAML: {' '.join(str(error).split())}") from None


def read_yaml(path: Path) -> Config:
    content = parse_yaml(path.read_bytes(), path)
    if not isinstance(content, dict):
        raise InputError(f"{path}: expected lines of `key: value`, as in config/config.yaml")
    return content


@functools.cache
def defaults() -> Config:
    """The bundled config as it is written. Do not change what this returns."""
    return read_yaml(ROOT / "config" / "config.yaml")


@functools.cache
def schema() -> Config:
    """The config's JSON Schema: the top-level properties of every topic's schema."""
    topics = [path for path in sorted(SCHEMAS.glob("*.schema.yaml")) if path.name != "samples.schema.yaml"]
    properties = {key: value for path in topics for key, value in read_yaml(path)["properties"].items()}
    return {"type": "object", "properties": properties}


def validate(content: Config, against: Config, place: str = "config") -> None:
    """Raise an InputError that names the first key of `content` that the schema does not allow."""
    import difflib
    import math

    import jsonschema

    unknown = [key for key in content if key not in against["properties"]]
    path: list[Any] = []
    known = against["properties"]
    error = jsonschema.exceptions.best_match(jsonschema.Draft202012Validator(against).iter_errors(content))
    if error is not None and not unknown:
        path = list(error.absolute_path)
        if error.validator != "additionalProperties":
            raise InputError(f"{place}: {'.'.join(map(str, path))}: {error.message}")
        known = error.schema.get("properties", {})
        unknown = [key for key in error.instance if key not in known]
    if unknown:
        close = difflib.get_close_matches(str(unknown[0]), list(known), n=1)
        advice = f"did you mean {'.'.join(map(str, [*path, *close]))}?" if close else f"known: {', '.join(known)}"
        raise InputError(f"{place}: unknown key {'.'.join(map(str, [*path, unknown[0]]))}; {advice}")
    for key, value in flattened(content):
        if isinstance(value, float) and math.isnan(value):
            raise InputError(f"{place}: {key}: nan is not a number")
