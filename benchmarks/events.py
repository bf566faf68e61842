"""Find the electrons of whole events with no labels, and tabulate efficiency against the false rate.

python benchmarks/events.py [SCENARIO[:BRICKS]...] [--libraries DIR] [--picture FILE]
"""

import argparse
import sys
from pathlib import Path

from quality import cell
from tabulation import number, table

from emshower import config, scenarios, training
from emshower.data.evaluation import Tally
from emshower.data.models import Trained
from emshower.physics.evaluation.events import electron_curve
from emshower.physics.evaluation.figures import event_tallies, figures
from emshower.physics.evaluation.tally import tally_brick
from emshower.plots.colours import GREY, PLAIN
from emshower.steps import Products

DETECTORS = {"pions": "opera", "ship": "opera", "lhc": "snd", "raw": "snd", "faser": "faser"}
FIGURES = (
    "bricks", "electrons", "electrons_located", "electrons_identified", "events_mistaken", "false_electrons_per_cm2",
    "muon_showers_found", "electron_energy_resolution", "electron_energy_bias",
)  # fmt: skip
CUTS = (0.05, 0.2, 0.5, 0.8, 0.95)


def measure(scenario: str, bricks: int, libraries: Path | None) -> list[Tally]:
    detector = DETECTORS[scenario]
    changes = {"detector": detector, "simulate.scenario": scenario, "simulate.bricks": bricks}
    for kind in ("event", "muon") if libraries else ():
        changes[f"detector.{kind}_library"] = str(Path(libraries or "", detector, "library", f"{kind}s.h5"))
    settings, tallies = config.load(changes), []
    models: list[Trained] = []
    for brick in scenarios.simulate(settings, "test", f"{scenario}-test"):
        products = Products(settings, brick=brick, origins=None)
        models += training.further_models([products], models)
        training.use_model(products, models)
        tallies.append(tally_brick(training.truth_of(brick), products["result"]))
    return tallies


def draw(curves: dict[str, dict[str, list[float]]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((6, 3.6), layout="constrained")
    axes = figure.subplots()
    beams = {name: curve for name, curve in curves.items() if DETECTORS[name] != "opera"}
    for (name, curve), style in zip(beams.items(), ((PLAIN, "-"), (PLAIN, "--"), (GREY, "-")), strict=False):
        rate, share = curve["false_electrons_per_cm2"], curve["electrons_identified"]
        axes.plot(rate, share, color=style[0], linestyle=style[1], label=name)
        axes.plot(rate[curve["cut"].index(0.5)], share[curve["cut"].index(0.5)], "o", color=style[0])
    axes.set(xlabel="False electrons per cm²", ylabel="Electrons identified", xlim=(-0.05, 2), ylim=(0, 1.02))
    axes.legend(title="Dots: a cut of 0.5", loc="lower right")
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("scenarios", nargs="*", default=list(DETECTORS), metavar="SCENARIO[:BRICKS]")
    parser.add_argument("--libraries", type=Path, metavar="DIR", help="larger ones, as config/identity.yaml has them")
    parser.add_argument("--picture", type=Path, metavar="FILE", help="draw the curves there")
    arguments = parser.parse_args()

    results, curves = {}, {}
    for name, _, bricks in (each.partition(":") for each in arguments.scenarios):
        print(f"reconstructing {name}", file=sys.stderr)
        tallies = measure(name, int(bricks or 6), arguments.libraries)
        results[name], curves[name] = figures(tallies), electron_curve(event_tallies(tallies))
    header = [f"`{name}`" for name in results]
    rows = [[f"`{row}`", *(cell(each, row) for each in results.values())] for row in FIGURES]
    print(table(["Figure", *header], rows))
    keys = "electrons_identified", "false_electrons_per_cm2"
    rows = [
        [str(cut), *(", ".join(number(each[key][each["cut"].index(cut)]) for key in keys) for each in curves.values())]
        for cut in CUTS
    ]
    print(table(["Cut", *header], rows))
    if arguments.picture:
        draw(curves, arguments.picture)


if __name__ == "__main__":
    main()
