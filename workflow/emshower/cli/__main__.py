"""The `emshower` command. Each subcommand is imported only when it is used, so that `--help` is quick."""

import argparse
import importlib
import os
import sys
from pathlib import Path

from emshower import __version__
from emshower.cache import user_cache
from emshower.data.errors import InputError
from emshower.settings import EXPORT_SUFFIXES, HIT_EXPORT_SUFFIXES


def _add_settings(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("settings")
    group.add_argument("--config", type=Path, metavar="YAML", help="a file with the config keys that you change")
    group.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="change one key, e.g. cluster.method=mst"
    )


def _add_workflow(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, metavar="DIR", help="the output folder (default: results)")
    parser.add_argument("--figures", action="store_true", help="also write the report's figures as PDF and PNG")
    _add_settings(parser)
    group = parser.add_argument_group("where it runs", "Anything after -- goes to Snakemake, e.g. -- --dry-run.")
    group.add_argument("--cores", type=_positive, metavar="N", help="cores to use (default: all)")
    group.add_argument("--profile", metavar="NAME", help="slurm, htcondor, or a Snakemake profile of your own")


def _add_region(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--region",
        type=float,
        nargs=4,
        metavar=("XMIN", "XMAX", "YMIN", "YMAX"),
        help="use only the tracks in this rectangle, in micrometres",
    )


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _add_run(run: argparse.ArgumentParser) -> None:
    files = {"type": Path, "nargs": "+", "action": "extend", "default": [], "metavar": "FILE"}
    run.add_argument("files", type=Path, nargs="*", metavar="FILE", help="tracks: a file or a FEDRA folder")
    run.add_argument("--samples", type=Path, metavar="TSV", help="a sample sheet, instead of FILE and --train")
    run.add_argument(
        "--detector", metavar="opera|snd|faser|YAML", help="the stack and its scanning (default: the preset that fits)"
    )
    run.add_argument("--origins", **files, help="known shower origins: one table for each FILE")  # type: ignore[arg-type]
    run.add_argument(
        "--export", action="append", choices=EXPORT_SUFFIXES, metavar="KIND", help="also write: %(choices)s"
    )
    _add_region(run)
    model = run.add_argument_group("model", "With neither option, the run calibrates itself on your FILEs.")
    either = model.add_mutually_exclusive_group()
    either.add_argument("--train", **files, help="labelled bricks to train on")  # type: ignore[arg-type]
    either.add_argument("--model", type=Path, metavar="DIR", help="the model/ folder of an earlier run")
    model.add_argument("--validation", **files, help="labelled bricks to choose cuts and judge a scan on")  # type: ignore[arg-type]
    studies = run.add_argument_group("studies")
    for option, study, text in (
        ("--injection", "injection", "measure the efficiency by injecting showers and events into your bricks"),
        ("--false-rate", "false_rate", "count chance showers and muons' false electrons in your bricks"),
        ("--compare", "methods", "compare classifiers and clustering methods on labelled bricks"),
    ):
        studies.add_argument(option, dest="studies", action="append_const", const=study, help=text)
    studies.add_argument(
        "--scan", action="append", default=[], metavar="KEY=A,B,...", help="try each value, judged on validation bricks"
    )
    _add_workflow(run)


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(prog="emshower", description="Find electromagnetic showers in emulsion bricks.")
    top.add_argument("--version", action="version", version=f"emshower {__version__}")
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, module: str, text: str) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=text, description=f"{text[0].upper()}{text[1:]}.")
        added.set_defaults(module=module)
        return added

    _add_run(command("run", "run", "find the showers in bricks; with no FILE, run the demo"))

    calo = command("calo", "run", "cluster calorimeter hits")
    calo.add_argument("files", type=Path, nargs="+", metavar="FILE", help="hits: CSV or EDM4hep")
    calo.add_argument(
        "--export", action="append", choices=HIT_EXPORT_SUFFIXES, metavar="KIND", help="also write: %(choices)s"
    )
    _add_workflow(calo)

    inspect = command("inspect", "inspect", "describe a file of tracks, with each brick's verdict, or one of hits")
    inspect.add_argument("files", type=Path, nargs="+", metavar="FILE")
    _add_region(inspect)
    _add_settings(inspect)

    show = command("show", "show", "open the event display of one brick of a finished run")
    show.add_argument("folder", type=Path, nargs="?", default=Path("results"), metavar="DIR", help="its output folder")
    show.add_argument("--sample", metavar="NAME", help="the sample (default: the first)")
    show.add_argument("--brick", type=int, metavar="N", help="the brick's number (default: the sample's first)")
    show.add_argument("--shower", type=int, metavar="N", help="a number in showers.csv: show only its surroundings")
    show.add_argument("--write", type=Path, metavar="HTML", help="write the page to this file, and open no browser")
    _add_settings(show)
    return top


def run_command(words: list[str]) -> int:
    """Run a command line, and return its exit status."""
    split = words.index("--") if "--" in words else len(words)
    top = parser()
    arguments, more_files = top.parse_known_args(words[:split])
    arguments.snakemake = words[split + 1 :]
    if more_files and (not hasattr(arguments, "files") or any(word.startswith("-") for word in more_files)):
        top.error(f"unrecognized arguments: {' '.join(more_files)}")
    if more_files:
        arguments.files += map(Path, more_files)
    try:
        user_cache()  # Snakemake and matplotlib follow where it has to move
        return int(importlib.import_module(f"emshower.cli.{arguments.module}").main(arguments))
    except (InputError, OSError) as error:
        print(f"emshower: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("emshower: interrupted; the same command goes on from here", file=sys.stderr)
        return 130


def main() -> None:
    status = run_command(sys.argv[1:])
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)  # without waiting for the timers that Snakemake leaves behind


if __name__ == "__main__":
    main()
