"""What version 0.1.0 stored still opens, and works as it did. The numbers are those that it gave itself."""

import shutil

import numpy as np
import pytest
from workflow_helpers import CHECKOUT, datasets
from workflow_helpers import emshower as command

import emshower
from emshower.data.errors import InputError
from emshower.formats import store, versions
from emshower.formats.hits.results import read_clustering
from emshower.formats.library import read_library
from emshower.report.figures import brick_figures, run_figures

RELEASED = CHECKOUT / "tests/released"
RUN = RELEASED / "run"


def test_the_library_opens_whole():
    library = read_library(RELEASED / "library.h5")
    assert (len(library.pdg), len(library.x), library.x.sum(dtype=float)) == (12, 5621, 11649554.5)
    assert library.energy.sum() == pytest.approx(98.0805)


def test_the_bricks_and_the_clusters_open_whole():
    (brick,) = emshower.load_tracks(RUN / "simulated/brick.h5")
    assert (len(brick.tracks.x), len(brick.truth.origins.x)) == (5520, 2)
    clustering = read_clustering(RUN / "reco/hits.h5")
    assert (len(clustering.cluster), len(clustering.clusters.event)) == (703, 6)


@pytest.mark.slow
def test_the_model_reconstructs_as_well_as_it_did():
    model, bricks = (
        emshower.load_model(RUN / "model"),
        emshower.simulate("tiny", "test", {"simulate.bricks": 12, "simulate.films": 58}),
    )
    figures = emshower.evaluate(bricks, [emshower.reconstruct(brick, model) for brick in bricks])
    assert (figures["showers"], figures["found"], figures["genuine"]) == (36, 1, 1)
    # Less twice their standard errors.
    assert figures["average_precision"] > 0.982 - 0.007 and figures["completeness"] > 0.917 - 0.019
    assert abs(figures["energy_bias"]) < 0.016 + 0.115


def test_a_model_keeps_its_settings_and_takes_the_defaults_for_those_that_it_lacks(tmp_path):
    model = emshower.load_model(RUN / "model")
    assert (model.config.model.trees, model.config.films) == (20, emshower.config.load().films)
    assert model.config.align == emshower.config.load().align and model.showers.assumed.pitch == 1293
    assert (model.config.refine.kind, model.showers.network, model.tracks.network) == ("trees", None, None)
    model.save(tmp_path)
    with store.Reader(tmp_path / "tracks.h5") as reader:
        assert reader.file.attrs["format_version"] == versions.current("track_model") > 1
    np.testing.assert_equal(emshower.load_model(tmp_path).showers, model.showers)


@pytest.mark.slow
def test_the_command_takes_the_model_and_finds_the_same_showers(tmp_path):
    run = command("run", RUN / "simulated/brick.h5", "--model", RUN / "model", "--out", tmp_path)
    before, after = datasets(RUN / "reco/brick.h5"), datasets(run.out / "reco/brick.h5")
    assert before.keys() <= after.keys()
    np.testing.assert_allclose(np.sort(after["showers/energy"]), np.sort(before["showers/energy"]), rtol=0.1)


def test_the_result_is_drawn(tmp_path):
    folder = shutil.copytree(RUN, tmp_path / "run")
    command("show", folder, "--write", tmp_path / "page.html")
    assert "brick, brick 0" in (tmp_path / "page.html").read_text()
    assert {"shower", "films"} <= brick_figures(folder).keys() and "efficiency" in run_figures(folder)


@pytest.mark.parametrize("name", ["run/model/tracks.h5", "run/model/showers.h5", "library.h5", "new/showers.h5"])
def test_a_wiped_block_anywhere_is_noticed_or_changes_nothing(tmp_path, name):
    shutil.copytree(RUN / "model", tmp_path / "run/model")
    shutil.copy(RELEASED / "library.h5", tmp_path)
    emshower.load_model(RUN / "model").save(tmp_path / "new")
    path = tmp_path / name

    def read():
        return read_library(path) if name == "library.h5" else list(vars(emshower.load_model(path.parent)).values())

    whole, content, noticed = read(), path.read_bytes(), 0
    starts = [*range(0, 16384, 2048), *range(16384, len(content), len(content) // 8)]
    for start in starts:
        path.write_bytes(content[:start] + bytes(len(content[start : start + 4096])) + content[start + 4096 :])
        try:
            np.testing.assert_equal(read(), whole)
        except InputError as error:
            noticed += path.name in str(error)
    assert noticed > len(starts) / 2


def test_a_saved_model_keeps_how_its_tracks_were_read_and_its_seed(tmp_path):
    model = emshower.load_model(RUN / "model")
    settings = emshower.config.load({"input.length_unit": "mm", "films.z_scatter": 99, "seed": 7})
    emshower.Model(model.tracks, model.showers, settings).save(tmp_path)
    assert emshower.load_model(tmp_path).config == settings
