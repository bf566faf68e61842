"""From layers of YAML files and changed keys to checked `Settings`."""

import difflib
import functools
import inspect
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from emshower.data.errors import InputError
from emshower.settings import Settings
from emshower.settings.detector import Detector
from emshower.settings.simulation import Scenario
from emshower.settings.types import Section
from emshower.sources import RESOURCES as RESOURCES
from emshower.sources import ROOT as ROOT

T = TypeVar("T", bound=Section)
Changes = Mapping[str, Any]  # config keys, dotted or nested


AUTO = "auto"  # the name of the detector while it is still to be chosen
# Users choose the keys in these, so a dot is part of the name.
_USERS_NAMES = ("scan", "comparisons", "skip", "identity", "network")
_FILES = ("library", "muon_library", "event_library", "identity", "network")  # among a detector's keys


def load(
    *layers: Changes | None, recorded: Changes | None = None, start: Path = Path(), place: str = "config"
) -> Settings:
    """The defaults, changed by a model's `recorded` settings, then by the detector, then by each layer in turn.

    A layer names the detector by a preset or a YAML file. Relative paths begin at `start`, and errors name `place`.
    """
    given = [dict(layer or {}) for layer in (_bundled("config.yaml"), *layers)]
    named = [
        preset(str(layer.pop("detector")), start) for layer in given if isinstance(layer.get("detector"), str | Path)
    ]
    changes = merged(recorded or {}, *named[1:][-1:], *given[1:])
    config = merged(preset("opera"), *named[:1], given[0], changes)
    if "detector" not in merged(*named[:1], given[0], changes):
        config = merged(config, {"detector.name": AUTO})
    config["simulate"] = _scenario(config, place)
    # The second conversion gives defaults their declared types too; 300 and 300.0 would compile a kernel twice.
    settings = msgspec.convert(msgspec.to_builtins(checked(config, Settings, place)), Settings)
    own = {key: getattr(settings.detector, key) for key in _FILES}
    paths = {key: str(located(name, start)) for key, name in own.items() if not _is_bundled(name)}
    if plates := settings.input.plates:
        reading = msgspec.structs.replace(settings.input, plates=str((start / Path(plates).expanduser()).resolve()))
        settings = msgspec.structs.replace(settings, input=reading)
    return msgspec.structs.replace(settings, detector=msgspec.structs.replace(settings.detector, **paths))


def _is_bundled(name: str) -> bool:
    return "/" not in name and (RESOURCES / name).is_file()


def located(name: str, start: Path = Path()) -> Path:
    """A bundled file by its name, or else the user's own by its path."""
    return RESOURCES / name if _is_bundled(name) else (start / Path(name).expanduser()).resolve()


def existing(name: str, key: str, start: Path = Path()) -> Path:
    """The `located` file that the config's `key` names."""
    if not (path := located(name, start)).is_file():
        raise InputError(f"{path}: no such file; correct {key}")
    return path


def library_path(detector: Detector, key: str = "library") -> Path:
    if not (path := located(getattr(detector, key))).is_file():
        raise InputError(
            f"{path}: no such library; correct detector.{key}, or make the detector's libraries first, with "
            "`emshower run --detector YAML --out DIR -- library --sdm conda`"
        )
    return path


def detectors(settings: Settings) -> dict[str, Detector]:
    """The detector that was named, or else the presets to choose from."""
    if settings.detector.name != AUTO:
        return {settings.detector.name: settings.detector}
    return {name: load({"detector": name}).detector for name in presets()}


def detector_called(name: str, settings: Settings) -> Detector:
    """The run's own detector, or the preset that a model chose."""
    return (
        load({"detector": name}).detector if name != settings.detector.name and name in presets() else settings.detector
    )


def preset(name: str, start: Path = Path()) -> Changes:
    """The partial config of a bundled detector, or of the user's YAML file."""
    if name == AUTO:
        return {}
    if name in presets():
        return _bundled(f"detectors/{name}.yaml")
    if not (start / name).is_file():
        raise InputError(f"detector {name!r} is neither a preset ({', '.join(presets())}) nor a YAML file")
    return merged({"detector": {"name": Path(name).stem}}, read_yaml(start / name))


@functools.cache
def presets() -> list[str]:
    return sorted(path.stem for path in ROOT.glob("config/detectors/*.yaml"))


@functools.cache
def _bundled(name: str) -> Changes:
    return read_yaml(ROOT / "config" / name)


def _scenario(config: Changes, place: str) -> Any:
    """`simulate` in full: the detector's size, changed by the scenario `base`, the named one, and its own keys."""
    own, scenarios, detector = config.get("simulate", {}), config["scenarios"], config["detector"]
    if not all(isinstance(section, Mapping) for section in (own, scenarios, detector)):
        return own  # which is refused with the rest
    name = own.get("scenario")
    if name not in [*scenarios]:
        raise InputError(f"{place}: simulate.scenario: no scenario is called {name!r}; known: {', '.join(scenarios)}")
    for key, scenario in scenarios.items():
        _refuse_unknown(checked(scenario, dict, place), Scenario, place, f"scenarios.{key}.")
    size = {key: detector[key] for key in ("width", "height", "films", "response", "electron_energy")}
    return merged(size, scenarios.get("base", {}), scenarios[name], own)


def checked(content: Any, cls: Any, place: object) -> Any:
    """`content` as a `cls`, or else an InputError that names the first key at fault."""
    if is_section(cls):
        _refuse_unknown(content, cls, place)
    try:
        # Not strict, since Snakemake's --config gives nested numbers as text.
        return msgspec.convert(content, cls, strict=False)
    except msgspec.ValidationError as error:
        problem, _, key = str(error).removesuffix("`").partition(" - at `$.")
        key = key.partition("[")[0]
        value = dict(flattened(content)).get(key, "") if key else content
        shown = repr(value).strip("'")
        raise InputError(f"{place}: {key}={shown}: {problem}; config/README.md lists what is allowed") from None


def _refuse_unknown(content: Any, cls: type[Section], place: object, prefix: str = "") -> None:
    known = types_of(cls)
    for key, value in content.items() if isinstance(content, Mapping) else ():
        if key not in known:
            close = difflib.get_close_matches(str(key), list(known), n=1)
            advice = f"did you mean {prefix}{close[0]}?" if close else f"known: {', '.join(known)}"
            raise InputError(f"{place}: unknown key {prefix}{key}; {advice}")
        if isinstance(value, float) and math.isnan(value):
            raise InputError(f"{place}: {prefix}{key}: nan is not a number")
        if is_section(known[key]):
            _refuse_unknown(value, known[key], place, f"{prefix}{key}.")


def is_section(hint: Any) -> bool:
    return isinstance(hint, type) and issubclass(hint, Section)


def types_of(cls: type[Section]) -> dict[str, Any]:
    return {key: hint for each in reversed(cls.__mro__) for key, hint in inspect.get_annotations(each).items()}


def excerpt(settings: Settings, keys: Iterable[str]) -> dict[str, Any]:
    """Some sections or dotted keys, as plain nested values."""
    return merged({key: msgspec.to_builtins(functools.reduce(getattr, key.split("."), settings)) for key in keys})


def from_excerpt(values: Changes, cls: type[T]) -> T:
    """The reverse of `excerpt`. What it left out is None, so no code can use a key that it did not ask for."""
    types = types_of(cls)
    given = {
        key: from_excerpt(value, types[key]) if is_section(types[key]) else msgspec.convert(value, types[key])
        for key, value in values.items()
    }
    return cls(**dict.fromkeys(types) | given)


def merged(*layers: Changes, dotted: bool = True) -> dict[str, Any]:
    """Each layer over those before it: mappings are merged key by key, and anything else is replaced."""
    result: dict[str, Any] = {}
    for key, value in (item for layer in layers for item in layer.items()):
        head, dot, rest = str(key).partition(".") if dotted else (str(key), "", "")
        if dot:
            value = {rest: value}
        if isinstance(value, Mapping):
            old = result.get(head)
            value = merged(old if isinstance(old, Mapping) else {}, value, dotted=dotted and head not in _USERS_NAMES)
        result[head] = value
    return result


def flattened(config: Changes, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Every value with its dotted key."""
    for key, value in config.items():
        if isinstance(value, Mapping) and value:
            yield from flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def parse_yaml(text: str | bytes, source: object) -> Any:
    import yaml

    class Loader(yaml.CSafeLoader):
        """Reads 1e-3 as a number, as YAML 1.2 and physicists do, and refuses a key that would hide an earlier one."""

        def construct_mapping(self, node: Any, deep: bool = False) -> Any:
            lines: dict[str, int] = {}
            for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode) and key.value != "<<"):
                if key.value in lines:
                    where = f"lines {lines[key.value]} and {key.start_mark.line + 1}"
                    raise InputError(f"{source}: `{key.value}` is given twice, in {where}; join the two")
                lines[key.value] = key.start_mark.line + 1
            return super().construct_mapping(node, deep)

    exponent = re.compile(r"^[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$")
    Loader.add_implicit_resolver("tag:yaml.org,2002:float", exponent, list("-+0123456789."))
    try:
        return yaml.load(text, Loader)
    except yaml.YAMLError as error:
        raise InputError(f"{source}: not valid YAML: {' '.join(str(error).split())}") from None


def read_yaml(path: Path) -> dict[str, Any]:
    content = parse_yaml(path.read_bytes(), path)
    if not isinstance(content, dict):
        raise InputError(f"{path}: expected lines of `key: value`, as in config/config.yaml")
    return content
