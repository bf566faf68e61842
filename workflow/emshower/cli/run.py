"""`emshower run` and `emshower calo`: turn the arguments into a config and a sample sheet, run the workflow, sum up."""

import argparse
import itertools
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

from emshower.cli import settings
from emshower.cli.launch import LOG, launch
from emshower.cli.names import sample_names
from emshower.config import Changes, flattened, merged
from emshower.data.errors import InputError
from emshower.plan import folder, journal
from emshower.plan.journal import STATE, Record
from emshower.plan.run import ROLES, Plan
from emshower.plan.sheet import sheet_text
from emshower.report.closing import show_summary


def main(arguments: argparse.Namespace) -> int:
    config, sheet = _config(arguments), _sheet(arguments)
    if getattr(arguments, "studies", None):
        config["studies"] = [*(config.get("studies") or ()), *arguments.studies]
    plan = _checked_plan(config, sheet, arguments.snakemake)
    out = (plan.start / plan.given.results).resolve()
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file; give --out a folder")
    folder.lock(out)
    if sheet:
        folder.replace_text(out / STATE / "samples.tsv", sheet)
        config["samples"] = str(out / STATE / "samples.tsv")
    config |= {"results": ".", "relative_to": str(plan.start)}  # Snakemake works in the output folder

    problems: list[str] = []
    while True:
        folder.replace_text(out / STATE / "config.json", json.dumps(config, indent=2, default=str))
        journal.clear(out)
        try:
            success = launch(out, out / STATE / "config.json", arguments)
        except (KeyboardInterrupt, InputError):
            folder.show_kept(out)
            raise
        full = shutil.disk_usage(out).free < 1 << 20
        failures = [] if success else [_explained(record, out, full) for record in journal.unfinished(out)]
        problems += map(_line, failures)
        if not (success or failures):
            problems.append("the disk is full" if full else f"Snakemake stopped; see its messages, or {out / LOG}")
        lost = plan.lost(failures)
        if not lost or full or not {*plan.bricks, *plan.calorimeter} - set(lost):
            break
        # The other samples still get their summary, and self-calibration moves on to a readable one.
        config["skip"] = {**plan.given.skip, **lost}
        try:
            plan = Plan(config, out)
        except InputError as error:
            problems.append(str(error))
            break

    # A summary that a failed job left out of date has been set aside by now.
    if (success or failures) and (journal.done(out) or not arguments.snakemake):
        problems += show_summary(out)
    folder.show_kept(out)
    for problem in dict.fromkeys(problems):
        print(f"emshower: {problem}", file=sys.stderr)
    return 1 if problems else 0


def _explained(record: Record, out: Path, full: bool) -> Record:
    killed = f"the job was killed, perhaps for lack of memory or time (see {out / record.log})"
    return record._replace(
        reason="the disk is full; make room, and run the same command again" if full else record.reason or killed
    )


def _line(failure: Record) -> str:
    sample = failure.wildcards.get("sample", "")
    named = sample and f"/{sample}" in failure.reason.partition(": ")[0]
    return failure.reason if named else f"{sample or failure.stage}: {failure.reason}"


def _config(arguments: argparse.Namespace) -> dict[str, Any]:
    """Every key that the command changes, as the one layer that Snakemake can be given."""
    options = {
        "results": "out",
        "samples": "samples",
        "pretrained": "model",
        "detector": "detector",
        "export": "export",
    }
    given = {key: value for key, name in options.items() if (value := getattr(arguments, name, None))}
    given = {key: str(value) if isinstance(value, Path) else value for key, value in given.items()}
    given |= {"report.figures": True} if arguments.figures else {}
    given |= {"scan": settings.scan(arguments.scan)} if getattr(arguments, "scan", None) else {}
    layers = [dict(layer) for layer in (*settings.layers(arguments), given)]
    names = [layer.pop("detector") for layer in layers if isinstance(layer.get("detector"), str)]
    config = merged(*layers)
    if names:
        config |= {**dict(flattened(config.get("detector", {}), "detector.")), "detector": names[-1]}
    return config


def _sheet(arguments: argparse.Namespace) -> str:
    """The sample sheet for the files on the command line; empty if there are none."""
    files, labelled = _existing(arguments.files), {role: _existing(getattr(arguments, role, [])) for role in ROLES}
    origins = _existing(getattr(arguments, "origins", []), repeats=True)
    if origins and len(origins) != len(files):
        raise InputError(f"--origins has {len(origins)} tables for {len(files)} files; give one for each, in order")
    if not files and not any(labelled.values()):
        return ""
    if getattr(arguments, "samples", None):
        raise InputError("--samples cannot be combined with FILE or --train; list those files in the sheet")
    kind = "calorimeter" if arguments.command == "calo" else "bricks"
    names = sample_names(files)
    rows = [
        {"sample": name, "path": path, "kind": kind, "role": "test", "origins": table}
        for name, path, table in itertools.zip_longest(names, files, origins)
    ]
    for role, paths in labelled.items():
        for name, path in zip(sample_names(paths, f"{role}-", names), paths, strict=True):
            rows.append({"sample": name, "path": path, "kind": kind, "role": role})
    return sheet_text(rows)


def _existing(paths: list[Path], repeats: bool = False) -> list[Path]:
    for path in paths:
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
    # A link keeps its own name, which is the one that the user knows.
    whole = [path.parent.resolve() / path.name if path.is_symlink() else path.resolve() for path in paths]
    return whole if repeats else list(dict.fromkeys(whole))


def _checked_plan(config: Changes, sheet: str, to_snakemake: list[str]) -> Plan:
    """The run's plan, made before the output folder is touched so that a mistake leaves nothing behind."""
    with tempfile.NamedTemporaryFile(suffix=".tsv", buffering=0) as file:
        file.write(os.fsencode(sheet))
        plan = Plan({**config, "samples": file.name} if sheet else config, Path.cwd())
    plan.check(libraries=not to_snakemake)
    return plan
