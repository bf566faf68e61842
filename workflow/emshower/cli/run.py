"""`emshower run` and `emshower calo`: turn the arguments into a config and a sample sheet, run the workflow, sum up."""

import argparse
import itertools
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

from emshower.cli import settings
from emshower.cli.launch import Failure, launch
from emshower.cli.names import sample_names
from emshower.config import Config
from emshower.data.errors import InputError
from emshower.plan import folder
from emshower.plan.run import Plan
from emshower.plan.sheet import sheet_text


def main(arguments: argparse.Namespace) -> int:
    config = _config(arguments)
    sheet = _sheet(arguments)
    if sheet or config.get("samples"):
        config.setdefault("studies", [])
    if getattr(arguments, "studies", None):
        config["studies"] = list(dict.fromkeys([*config.get("studies", []), *arguments.studies]))

    plan = _checked_plan(config, sheet)
    if plan.folder.exists() and not plan.folder.is_dir():
        raise InputError(f"{plan.folder} is a file; give --out a folder")
    folder.lock(plan.folder)
    state = plan.folder / folder.STATE
    if sheet:
        folder.replace_text(state / "samples.tsv", sheet)
        config["samples"] = str(state / "samples.tsv")

    problems: list[str] = []
    while True:
        folder.replace_text(state / "config.json", json.dumps(config, indent=2, default=str))
        outcome = launch(plan.folder, state / "config.json", arguments)
        lost = _lost_samples(plan, outcome.failures)
        problems += [failure.line(plan.folder) for failure in outcome.failures]
        remaining = {*plan.bricks, *plan.calorimeter} - set(lost)
        if not lost or not remaining or outcome.interrupted or shutil.disk_usage(plan.folder).free < 1 << 20:
            break
        # The other samples still get their summary, and self-calibration moves on to a readable one.
        config["skip"] = {**plan.config["skip"], **lost}
        try:
            plan = Plan(config, Path.cwd())
        except InputError as error:
            problems.append(str(error))
            break

    # A summary that a failed job left out of date has been set aside by now.
    started = outcome.executed and not outcome.interrupted and all(f.rule != "snakemake" for f in outcome.failures)
    if started and (plan.folder / "summary.json").exists():
        problems += folder.show_summary(plan.folder)
    for problem in dict.fromkeys(problems):
        print(f"emshower: {problem}", file=sys.stderr)
    return 1 if problems or not outcome.success else 0


def _config(arguments: argparse.Namespace) -> Config:
    config = settings.overrides(arguments)
    options = {"results": "out", "samples": "samples", "pretrained": "model", "detector": "detector"}
    given = {key: str(value) for key, name in options.items() if (value := getattr(arguments, name, None))}
    if "detector" in given and isinstance(config.get("detector"), dict):
        config.update({f"detector.{key}": value for key, value in config.pop("detector").items()})
    config.update(given)
    config["relative_to"] = str(Path.cwd() / (config.get("relative_to") or ""))
    if getattr(arguments, "export", None):
        config["export"] = list(dict.fromkeys(arguments.export))
    if getattr(arguments, "figures", False):
        config["report.figures"] = True
    if getattr(arguments, "scan", None):
        config["scan"] = settings.scan(arguments.scan)
    return config


def _sheet(arguments: argparse.Namespace) -> str:
    """The sample sheet for the files on the command line; empty if there are none."""
    files, train = _existing(arguments.files), _existing(getattr(arguments, "train", []))
    origins = _existing(getattr(arguments, "origins", []), repeats=True)
    if origins and len(origins) != len(files):
        raise InputError(f"--origins has {len(origins)} tables for {len(files)} files; give one for each, in order")
    if not files and not train:
        return ""
    if getattr(arguments, "samples", None):
        raise InputError("--samples cannot be combined with FILE or --train; list those files in the sheet")
    kind = "calorimeter" if arguments.command == "calo" else "bricks"
    names = sample_names(files)
    rows = [
        {"sample": name, "path": path, "kind": kind, "role": "test", "origins": table}
        for name, path, table in itertools.zip_longest(names, files, origins)
    ]
    for name, path in zip(sample_names(train, "train-", names), train, strict=True):
        rows.append({"sample": name, "path": path, "kind": kind, "role": "train"})
    return sheet_text(rows)


def _existing(paths: list[Path], repeats: bool = False) -> list[Path]:
    for path in paths:
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
    # A link keeps its own name, which is the one that the user knows.
    whole = [path.parent.resolve() / path.name if path.is_symlink() else path.resolve() for path in paths]
    return whole if repeats else list(dict.fromkeys(whole))


def _checked_plan(config: Config, sheet: str) -> Plan:
    """The run's plan, made before the output folder is touched so that a mistake leaves nothing behind."""
    if not sheet:
        return Plan(config, Path.cwd())
    with tempfile.NamedTemporaryFile(suffix=".tsv") as file:
        file.write(os.fsencode(sheet))
        file.flush()
        return Plan({**config, "samples": file.name}, Path.cwd())


def _lost_samples(plan: Plan, failures: list[Failure]) -> dict[str, str]:
    """The samples that cannot be finished, with the reasons: their own job failed, or one that makes their model."""
    lost: dict[str, str] = {}
    for failure in failures:
        sample, group = failure.wildcards.get("sample"), failure.wildcards.get("group")
        if failure.rule == "export":
            continue
        if sample in plan.sheet:
            lost[sample] = failure.reason
        elif sample in plan.samples or group is not None:
            group = plan.group_of(sample) if sample else group
            lost |= {name: f"no model: {failure.reason}" for name in plan.bricks if plan.group_of(name) == group}
    return lost
