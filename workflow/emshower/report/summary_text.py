"""A run's summary as a few short tables for the terminal."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from emshower.data.results import CAUSES, candidates, likeliest_cause, ranked
from emshower.plots.listings import COSTS
from emshower.report.spectrum import beam_remark, peak_of

MOST_ROWS = 10
_AGAINST_TRUTH = (
    *("found", "recovered", "completeness", "genuine", "false_per_brick", "average_precision"),
    *("energy_bias", "energy_resolution", "electrons_located", "electrons_identified", "events_mistaken"),
    *("false_electrons_per_cm2", "electron_energy_bias", "electron_energy_resolution"),
)
_FIGURES = {
    "found": "found",
    "recovered": "recovered",
    "completeness": "completeness",
    "genuine": "genuine",
    "track_precision": "precision",
    "track_recall": "recall",
}
_TITLES = {
    "origins": "Known against unknown origins",
    "metric": "Direction-aware against Euclidean metric",
    "scan": "Scan, judged on the validation bricks",
}
SCAN_ADVICE = "Choose by these figures, then run again with --set for those of the test bricks."


def summary_text(summary: Mapping[str, Any], showers: Mapping[str, Any]) -> str:
    parts = (
        _showers(summary, showers),
        _verdicts(summary),
        _evaluation(summary),
        _studies(summary),
        _calorimeter(summary),
        _notes(summary),
    )
    text = "\n\n".join(paragraph for part in parts for paragraph in part)
    return f"{text or 'No sample was given to reconstruct. The trained model is in model/.'}\n"


def _table(title: str, header: Sequence[str], rows: Sequence[Sequence[Any]], rest: str = "") -> str:
    """Aligned columns. If `rest` names the file that holds them all, only the first rows are shown."""
    shown = rows[:MOST_ROWS] if rest else rows
    cells = [["".join(c if c.isprintable() else "?" for c in str(cell)) for cell in row] for row in (header, *shown)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ["  ".join(["", row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in cells]
    more = [f"  ... and {len(rows) - len(shown)} more in {rest}"] if len(rows) > len(shown) else []
    return "\n".join([title, *lines, *more])


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _showers(summary: Mapping[str, Any], showers: Mapping[str, Any]) -> Iterator[str]:
    bricks = [brick for brick in summary["bricks"] if not brick["refused"]]
    if not bricks:
        return
    tracks = sum(brick["tracks"] for brick in bricks)
    title = f"Found {_counted(len(showers['x']), 'shower')} in {_counted(len(bricks), 'brick')}"
    title += f" of {_counted(tracks, 'track')}."
    if count := int(candidates(showers).sum()):
        title += f" {_counted(count, 'electron candidate')}, listed first:"
    formats = {"sample": "", "brick": "d", "x": ".0f", "y": ".0f", "z": ".0f", "tx": ".3f", "ty": ".3f", "tracks": "d"}
    causes = likeliest_cause(showers)
    rows = [
        [
            *(format(showers[name][row], style) for name, style in formats.items()),
            f"{showers['energy'][row]:.1f} +- {showers['energy_error'][row]:.1f}",
            f"{showers['confidence'][row]:.2f}",
            _cause(showers, row, CAUSES[causes[row]]),
            showers["vertex_tracks"][row],
        ]
        for row in ranked(showers)
    ]
    header = ["sample", "brick", "x/um", "y/um", "z/um", "tx", "ty", "tracks", "energy/GeV", "confidence"]
    yield _table(title, [*header, "cause", "vertex"], rows, "showers.csv") if rows else title
    counts = zip(np.bincount(causes).tolist(), CAUSES, strict=False)
    if started := ", ".join(_counted(count, cause) for count, cause in counts if count):
        yield "\n".join([f"Likeliest causes: {started}.", *energy_remarks(summary, showers)])
    yield "\n".join(assumptions(summary))


def _cause(showers: Mapping[str, Any], row: int, cause: str) -> str:
    return f"{'incoming ' if showers['incoming'][row] else ''}{cause} {showers[f'{cause}_probability'][row]:.2f}"


def energy_remarks(summary: Mapping[str, Any], showers: Mapping[str, Any]) -> list[str]:
    """The spectrum's peak, or for each sample from a test beam, what that says of the energy scale."""
    beams = [f"{name}: {beam_remark(each)}" for name, each in summary["spectra"].items() if each["beam"]]
    if not beams and (peak := peak_of(showers)):
        return [f"Energies of electrons and photons: {peak}."]
    return _first(beams)


def _first(lines: list[str]) -> list[str]:
    more = [f"... and {len(lines) - MOST_ROWS} more in summary.json"] if len(lines) > MOST_ROWS else []
    return [*lines[:MOST_ROWS], *more]


def verdicts(bricks: Sequence[Mapping[str, Any]]) -> list[str]:
    """A line for each distinct verdict on the reconstructed ones among `bricks`, the clean ones last."""
    named: dict[str, list[str]] = {}
    for brick in (brick for brick in bricks if not brick["refused"]):
        named.setdefault(brick["verdict"], []).append(f"{brick['sample']}, brick {brick['brick']}")
    return [
        f"{'; '.join(names[:3])}{f' and {len(names) - 3:,} more' if len(names) > 3 else ''}: {verdict}"
        for verdict, names in sorted(named.items(), key=lambda item: item[0].startswith("Clean"))
    ]


def _verdicts(summary: Mapping[str, Any]) -> Iterator[str]:
    if lines := verdicts(summary["bricks"]):
        yield "\n  ".join(["Verdict:", *_first(lines)])


def assumptions(summary: Mapping[str, Any]) -> list[str]:
    """Where the model and the energy scale come from."""
    if summary["pretrained"]:
        model = f"The model is the one in {summary['pretrained']}."
        if summary["inherited"]:
            model += f" Files are read as in its training: {', '.join(summary['inherited'])}."
    elif summary["calibrated_on"]:
        model = f"The model was calibrated on the background of {', '.join(summary['calibrated_on'])}"
        model += ", and anew for any brick that differs." if len(summary["bricks"]) > 1 else "."
    else:
        model = "The model was trained on the training samples."
    lines = [model, f"Detector assumed: {summary['detector']}. The energy scale depends on it (--detector)."]
    if summary["library_energies"] or summary["calibrated_on"]:
        lines.append("Energies rest on the calibration of its shower library, not on energies in your data.")
    if scales := sorted({each["scale"] for each in summary["spectra"].values()} - {1}):
        lines.append(f"Energies are multiplied by energy.scale, which is {' or '.join(map('{:g}'.format, scales))}.")
    return lines


def _figure(figures: Mapping[str, float], name: str) -> str:
    error = figures.get(f"{name}_error")
    return "-" if name not in figures else f"{figures[name]:.3f}" + ("" if error is None else f" +- {error:.3f}")


def _evaluation(summary: Mapping[str, Any]) -> Iterator[str]:
    figures = summary["evaluation"]
    if figures:
        rows = [[name, _figure(figures, name)] for name in _AGAINST_TRUTH if name in figures]
        title = f"Against the truth ({_counted(figures['showers'], 'true shower')}; evaluation.csv):"
        yield _table(title, ["figure", "value"], rows)
    for study, variants in summary["comparisons"].items():
        known = {name: head for name, head in _FIGURES.items() if any(name in each["figures"] for each in variants)}
        costs = {
            name: f"{head.lower()} (s)"
            for name, head in COSTS.items()
            if any(name in each["figures"] for each in variants)
        }
        rows = [
            [each["variant"], own["reported"], *(_figure(own, name) for name in known), *(own[name] for name in costs)]
            for each in variants
            for own in [each["figures"]]
        ]
        title = f"{_TITLES.get(study, f'Comparison of {study}')} (comparison/{study}.csv):"
        yield _table(title, ["variant", "showers", *known.values(), *costs.values()], rows)
        if study == "scan":
            yield SCAN_ADVICE if known else "There are no validation bricks to judge the scan on; give --validation."


def _interval(value: float, low: float, high: float) -> str:
    return f"{value:.3f} ({low:.3f} to {high:.3f})"


def _studies(summary: Mapping[str, Any]) -> Iterator[str]:
    totals = [(name, row) for name, each in summary["injection"].items() for row in each["rows"][:1]]
    if totals:
        rows = [
            [name, row["showers"], _interval(row["found"], row["found_low"], row["found_high"])] for name, row in totals
        ]
        yield _table("Efficiency for injected showers:", ["sample", "injected", "found"], rows, "injection/")
    rates = summary["false_rate"]
    if rates:
        rows = [[name, r["copies"], _interval(r["per_brick"], r["low"], r["high"])] for name, r in rates.items()]
        yield _table("Chance showers with the films shuffled:", ["sample", "copies", "per brick"], rows, "false_rate/")
    yield from _electron_studies(summary)


def false_electrons(summary: Mapping[str, Any]) -> list[dict[str, Any]]:
    """A row for each sample and source."""
    return [
        {"sample": name, "source": source, **rate}
        for name, each in summary["false_rate"].items()
        for source, rate in each.get("electrons", {}).items()
    ]


def _electron_studies(summary: Mapping[str, Any]) -> Iterator[str]:
    shares = ("located", "identified")
    if rows := [
        [name, row["electrons"], *(_interval(row[key], row[f"{key}_low"], row[f"{key}_high"]) for key in shares)]
        for name, each in summary["injection"].items()
        for row in each.get("events", {}).get("rows", [])[:1]
    ]:
        yield _table("Electrons of injected neutrino events:", ["sample", "injected", *shares], rows, "injection/")
    if rows := [
        [rate["sample"], rate["source"], _interval(rate["per_cm2"], rate["low"], rate["high"])]
        for rate in false_electrons(summary)
    ]:
        yield _table("False electrons:", ["sample", "from", "per cm^2"], rows, "false_rate/")


def _calorimeter(summary: Mapping[str, Any]) -> Iterator[str]:
    if summary["calorimeter"]:
        rows = [
            [name, *(each.get(key, "-") for key in ("events", "hits", "clusters")), _figure(each, "f1")]
            for name, each in summary["calorimeter"].items()
        ]
        yield _table("Calorimeter:", ["sample", "events", "hits", "clusters", "f1"], rows, "calorimeter/")


def _notes(summary: Mapping[str, Any]) -> Iterator[str]:
    if notes := input_notes(summary):
        yield "\n  ".join(["Notes on the input:", *_first(notes)])
    if summary["refused"]:
        yield "\n  ".join(["Not reconstructed:", *left_out(summary)])


def input_notes(summary: Mapping[str, Any]) -> list[str]:
    return [f"{sample}: {note}" for sample, own in summary["notes"].items() for note in own]


def left_out(summary: Mapping[str, Any]) -> list[str]:
    """A line for each sample or brick that has no result, with the reason."""
    return [
        f"{each['sample']}{'' if each['brick'] is None else ', brick ' + str(each['brick'])}: {each['reason']}"
        for each in summary["refused"]
    ]
