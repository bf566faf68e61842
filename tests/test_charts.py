"""The spectrum's peak, and charts of made-up figures."""

import numpy as np
import pytest

from emshower.data.results import Showers
from emshower.plots.comparisons import comparison_chart
from emshower.plots.description import Frame, matched
from emshower.plots.findings import KINDS, Spectrum, cause_chart, spectrum_chart
from emshower.plots.paper import draw
from emshower.report.spectrum import beam_remark, peak_of, spectrum_of


def showers_of(energy, **columns):
    plain = {name: np.zeros(len(energy)) for name in Showers._fields} | {"electron_probability": np.ones(len(energy))}
    return Frame(plain | {"energy": np.asarray(energy, float)} | {k: np.asarray(v) for k, v in columns.items()})


@pytest.mark.parametrize("count", [30, 1000])
def test_the_peak_and_its_error_hold_among_fragments_and_merged_showers(count):
    rng, peaks = np.random.default_rng(0), []
    for _ in range(200):
        strays = rng.uniform(0.3, 2, count // 4), rng.normal(12, 1, count // 20)
        peaks.append(peak_of(showers_of(np.concatenate([rng.normal(6, 0.9, count), *strays]))))
    energy, error, width, _ = np.transpose(peaks)
    assert energy.mean() == pytest.approx(6, rel=0.01)
    assert np.median(width) == pytest.approx(0.15, rel=0.1)
    assert energy.std() == pytest.approx(np.median(error), rel=0.25)


def test_muons_showers_and_unknown_energies_make_no_peak():
    electron = np.r_[np.ones(7), np.zeros(50)]
    showers = showers_of([5.8, 5.9, 6, 6.1, 6.2, np.nan, np.nan, *[1] * 50], electron_probability=electron)
    assert peak_of(showers)[::3] == (pytest.approx(6), 5)
    assert peak_of(showers_of([6] * 5)).width == 0


@pytest.mark.parametrize(
    ("energies", "remark"),
    [
        (np.linspace(4.5, 5.5, 21), "energy.scale=2.400"),
        (np.linspace(5.5, 6.5, 21), "agrees"),
        (np.geomspace(1, 100, 50), "too broad"),
        ([6, 6], "fewer than 5"),
    ],
)
def test_a_beam_gives_a_scale_on_top_of_the_present_one_or_says_why_not(energies, remark):
    assert remark in beam_remark(spectrum_of(showers_of(energies), 2.0, 6.0))


@pytest.mark.parametrize("energy", [[6.0], [5, 6, 7, np.nan], np.geomspace(0.1, 2000, 40)])
def test_each_shower_is_counted_once(energy):
    photon = np.arange(len(energy)) % 3 == 1
    showers = showers_of(energy, electron_probability=1.0 - photon, photon_probability=1.0 * photon)
    (axes,) = draw(spectrum_chart([Spectrum("s", showers, None, None)])).axes
    assert sum(bar.get_height() for bar in axes.patches) == np.isfinite(energy).sum()
    counts = dict(zip(KINDS, (bar.get_width() for bar in draw(cause_chart(showers)).axes[0].patches), strict=True))
    assert list(counts.items())[::2] == [("electron candidate", (~photon).sum()), ("photon", photon.sum()), ("muon", 0)]


def variant(found, **changes):
    figures = {"found": found, "found_error": 0.01, "recovered": 1.0}
    return {"variant": str(changes), "changes": changes, "figures": figures, "efficiencies": []}


def test_a_scan_is_drawn_against_the_scanned_value():
    cuts = {0.5: 0.7, "auto": 0.9, 0.01: 0.6, 0.1: 0.8}
    variants = [
        variant(found - 0.1 * field, field=field, cut=cut) for field in (False, True) for cut, found in cuts.items()
    ]
    (axes,) = draw(comparison_chart("scan", variants)).axes
    assert (axes.get_xlabel(), axes.get_xscale(), axes.get_ylabel()) == ("cut", "log", "found")
    curves = {(tuple(line.get_xdata()), tuple(line.get_ydata().round(3))) for line in axes.lines}
    assert curves == {
        *(((0.01, 0.1, 0.5), found) for found in ((0.6, 0.8, 0.7), (0.5, 0.7, 0.6))),
        *(((0.01, 0.5), (found, found)) for found in (0.9, 0.8)),
    }


def test_variants_without_a_number_are_compared_by_what_they_find():
    (axes,) = draw(comparison_chart("scan", [variant(0.2, method="mst"), variant(0.9, method="dbscan")])).axes
    assert (axes.get_xlabel(), [line.get_xdata()[0] for line in axes.lines]) == ("found", [0.2, 0.9])


def test_groups_take_the_colour_of_their_best_match_and_stay_apart():
    group, reference = np.array([[0, 0, 1, 1, 1, 2, 3, -1, -2], [7, 7, 7, 7, 7, 4, -1, 4, 4]])
    renumbered = matched(group, reference)
    assert renumbered[[2, 5, 7, 8]].tolist() == [7, 4, -1, -2]
    assert len(set(renumbered)) == len(set(group)) and renumbered[0] == renumbered[1]
    assert matched(np.array([-1]), np.array([-1])).tolist() == [-1]
