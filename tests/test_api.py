"""The Python interface as a notebook uses it."""

import pydoc

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from workflow_helpers import CHECKOUT, tiny_bricks

import emshower
from emshower.data.errors import InputError

MODEL = CHECKOUT / "tests/released/run/model"
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def brick():
    """Its rows are in no order, as a user's may be."""
    (own,) = tiny_bricks("api")
    order = np.random.default_rng(0).permutation(len(own.tracks.x))
    tracks = type(own.tracks)(*(column[order] for column in own.tracks[:5]))
    return own._replace(tracks=tracks, truth=own.truth._replace(shower=own.truth.shower[order], events=None))


@pytest.fixture(scope="module")
def result(brick):
    return emshower.reconstruct(brick, MODEL)


def test_dir_and_help_show_the_interface():
    assert [name for name in dir(emshower) if not name.startswith("_")] == sorted(emshower.__all__)
    text = pydoc.render_doc(emshower, renderer=pydoc.plaintext)
    assert all(f"{name}(" in text for name in emshower.__all__)
    manual = (CHECKOUT / "docs/python.md").read_text()
    assert [name for name in emshower.__all__ if f"`{name}" not in manual] == []


def test_models_results_and_bricks_print_in_a_few_lines(brick, result, trained_run):
    model = emshower.load_model(trained_run.out / "model")
    assert all(len(repr(each).splitlines()) <= 5 for each in (model, emshower.load_model(MODEL), result, [brick]))
    assert f"{len(result.showers.x)} shower(s)" in repr(result) and "validation showers" in repr(model)


def test_one_brick_and_a_models_path_do_as_a_list_and_a_model(brick, result):
    np.testing.assert_equal(emshower.reconstruct([brick], emshower.load_model(str(MODEL))), result)
    assert emshower.evaluate(brick, result) == emshower.evaluate([brick], iter([result]))


def test_the_energy_scale_changes_the_energies_alone(brick, result):
    scaled = emshower.reconstruct(brick, MODEL, config={"energy.scale": 2})
    halved = scaled.showers._replace(energy=scaled.showers.energy / 2, energy_error=scaled.showers.energy_error / 2)
    np.testing.assert_equal(scaled._replace(showers=halved), result)


def test_the_tables_share_the_bricks_rows(brick, result):
    tracks, links, features = (
        emshower.track_table(brick, result),
        emshower.link_table(brick),
        emshower.feature_table(brick),
    )
    assert list(tracks) == ["x", "y", "z", "tx", "ty", "score", "shower", "true_shower"]
    assert tracks.groupby("shower").size().drop(-1).tolist() == emshower.shower_table(result).tracks.tolist()
    assert list(features.index) == list(links.index[links.linked_track >= 0]) and links.muon.any()
    assert (tracks.true_shower[links.muon] == -1).all() and (links.next[links.muon] >= 0).mean() > 0.9
    own = tracks.loc[features.index]
    np.testing.assert_allclose(features.slope, np.hypot(own.tx, own.ty), rtol=1e-5)
    mutual = features.index[features.next_mutual == 1]
    following = tracks.loc[links.next[mutual]].set_index(mutual)
    assert (links.previous[links.next[mutual]].to_numpy() == mutual).all() and len(mutual) > 100
    kink = np.hypot(following.tx - own.tx[mutual], following.ty - own.ty[mutual])
    np.testing.assert_allclose(features.next_angle[mutual], kink, atol=1e-6)


def test_a_users_classifier_scores_the_candidates(brick, result):
    (other,) = tiny_bricks("api", "train")
    learnt = emshower.feature_table(other)[["track_scatter", "crowd", "track_length", "sibling"]]
    forest = RandomForestClassifier(10, random_state=0).fit(learnt, other.truth.shower[learnt.index] >= 0)
    bare = emshower.reconstruct(brick, MODEL, config={"refine.enabled": False}, classifier=forest)
    features = emshower.feature_table(brick)
    np.testing.assert_allclose(
        bare.score[features.index], forest.predict_proba(features[list(learnt)])[:, 1], atol=1e-5
    )
    assert emshower.evaluate(brick, emshower.reconstruct(brick, MODEL, classifier=forest))["found"] > 0.6
    assert (
        len(result.showers.x) > 0 == len(emshower.reconstruct(brick, MODEL, classifier=lambda f: 0 * f.slope).showers.x)
    )


def test_pictures_show_themselves_in_a_notebook(brick, result):
    figure = emshower.plot_shower(brick, result, np.int64(1))
    assert "shower 1: " in figure.get_suptitle() and figure._repr_png_().startswith(b"\x89PNG")
    unlabelled = emshower.track_table(brick).drop(columns="true_shower")
    for given, colours in (((unlabelled,), 1), ((brick,), 1 + len(set(brick.truth.shower) - {-1}))):
        assert len(emshower.plot_brick(*given).axes[1].lines) == colours


def test_a_submission_keeps_the_ids_and_the_order_of_a_table_of_several_bricks(brick, result, tmp_path):
    tracks = emshower.track_table(brick).drop(columns="true_shower")
    table = pd.concat([tracks.assign(brick=1), tracks.assign(brick=2)]).sort_index(kind="stable")
    table = table.reset_index(drop=True).assign(index=1000 + np.arange(len(table)))
    emshower.write_submission("kaggle", tmp_path / "a.csv", table, [result, result._replace(score=1 - result.score)])
    written = pd.read_csv(tmp_path / "a.csv")
    assert written.Id.tolist() == table["index"].tolist()
    np.testing.assert_allclose(written.Prediction, np.column_stack([result.score, 1 - result.score]).ravel(), atol=1e-6)
    emshower.write_submission("coursera", tmp_path / "b.csv", [brick, brick], [result, result])
    np.testing.assert_allclose(pd.read_csv(tmp_path / "b.csv").signal, np.tile(result.score, 2), atol=1e-6)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda b, r: emshower.reconstruct(emshower.load_model(MODEL), b), "expected a model .* type Brick"),
        (lambda b, r: emshower.reconstruct(b, MODEL.parent), "give the model/ folder"),
        (lambda b, r: emshower.reconstruct(b, RandomForestClassifier()), "pass it as `classifier`"),
        (lambda b, r: emshower.reconstruct(np.zeros((9, 5)), MODEL), "a table with named columns"),
        (lambda b, r: emshower.reconstruct([b, b], MODEL), "one at a time"),
        (lambda b, r: emshower.reconstruct(b, MODEL, classifier="forest"), "needs a method predict_proba"),
        (lambda b, r: emshower.reconstruct(b, MODEL, classifier=lambda f: f.track_length), "probability from 0 to 1"),
        (lambda b, r: emshower.evaluate(r, b), "expected a brick"),
        (lambda b, r: emshower.evaluate([b, b], r), "one for each"),
        (lambda b, r: emshower.shower_table([r]), "for one brick"),
        (lambda b, r: emshower.track_table(tiny_bricks("another"), r), "the brick it was made from"),
        (lambda b, r: emshower.plot_shower(b, r, 99), "numbered from 0"),
        (lambda b, r: emshower.write_submission("csv", "a.csv", b, r), "choose among kaggle"),
    ],
)
def test_a_mistake_is_named(brick, result, call, message):
    with pytest.raises(InputError, match=message):
        call(brick, result)
