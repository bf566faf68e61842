"""Reconstruct simulated bricks that each have one flaw of real scans, with no labels and no options.

python benchmarks/flaws.py [FLAW...] [--bricks N]
"""

import argparse
import sys

from quality import cell
from tabulation import table

import emshower
from emshower.data.tracks import Brick, mirrored

BRICK = {"width": 35_000, "height": 35_000, "films": 57, "showers": 18, "min_tracks": 70, "fakes": 10, "muons": 1}
FLAWS = {
    "clean": {},
    "two areas": {"width": 70_000, "gap": 35_000, "showers": 36},
    "cone": {"cone": 0.5},
    "uneven": {"fakes": 3, "uneven_fakes": 30},
    "fog": {"fog": 10_000},
    "overlapping views": {"views": {"overlap": 40}},
    "slipped": {"slip": 2000, "slip_rotation": 0.01},
    "loose": {"shift": 500, "rotation": 0.005},
    "warped": {"scale_error": 0.002, "shrinkage": 0.03, "distortion": 5, "shift": 30},
    "short": {"films": 25, "muons": 5, "start_depth": 0.3},
    "tungsten": {"muons": 0},
    "backwards": {},
}
FIGURES = ("showers", "found", "genuine", "false_per_brick", "energy_bias")


def _bricks(flaw: str, count: int) -> list[Brick]:
    keys = {**BRICK, "muon_showers": False, "bricks": count, **FLAWS[flaw]}
    bricks = emshower.simulate("base", "test", {"detector": "snd" if flaw == "tungsten" else "opera", "simulate": keys})
    if flaw != "backwards":
        return bricks
    return [Brick(mirrored(b.tracks, -1), b.truth._replace(origins=mirrored(b.truth.origins, -1))) for b in bricks]


def measure(flaw: str, count: int) -> dict[str, float]:
    """A brick that is the wrong way round is refused, so that one gets the option that the refusal names."""
    bricks = _bricks(flaw, count)
    model = emshower.calibrate(bricks, {"input.beam": "-z"} if flaw == "backwards" else None)
    results = [emshower.reconstruct(brick, model) for brick in bricks]
    print(f"{flaw}: {results[0].verdict}", file=sys.stderr)
    return emshower.evaluate(bricks, results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("flaws", nargs="*", default=list(FLAWS), metavar="FLAW")
    parser.add_argument("--bricks", type=int, default=6, help="of each flaw (default: %(default)s)")
    arguments = parser.parse_args()
    results = {flaw: measure(flaw, arguments.bricks) for flaw in arguments.flaws}
    rows = [[flaw, *(cell(figures, name) for name in FIGURES)] for flaw, figures in results.items()]
    print(table(["Flaw", *(f"`{name}`" for name in FIGURES)], rows))


if __name__ == "__main__":
    main()
