"""Whatever a run cannot make again from its own inputs is kept."""

import shutil

import pytest
from workflow_helpers import CHECKOUT, assert_same_arrays, emshower

from emshower.data.errors import InputError
from emshower.plan import folder


def run(out, files, text, possible=(), inputs=()):
    """Claim the folder for `files` (name: sources) as a new process would, and write them."""
    folder.kept.clear()
    folder.claim(out, files, dict(possible), inputs)
    for name in files:
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        (out / name).write_text(text)


def kept(out):
    return {str(path.relative_to(out / "previous")): path.read_text() for path in out.glob("previous/**/*.*")}


def test_each_run_keeps_in_a_folder_of_its_own_what_came_from_other_sources(tmp_path):
    for source in ("first", "second", "third"):
        run(tmp_path, {"reco/a.h5": [source], "reco/b.h5": ["b"], "work/a/chains.h5": []}, source)
    assert kept(tmp_path) == {"1/reco/a.h5": "first", "2/reco/a.h5": "second"}


def test_a_library_of_other_settings_is_copied_once_and_stays_in_use(tmp_path):
    run(tmp_path, {"library/showers.h5": ["lead"]}, "lead")
    for _ in range(2):
        run(tmp_path, {}, "", possible={"library/showers.h5": ["tungsten"]})
    assert kept(tmp_path) == {"1/library/showers.h5": "lead"} and (tmp_path / "library/showers.h5").exists()


def test_the_results_of_version_1_are_all_kept(tmp_path):
    out = shutil.copytree(CHECKOUT / "tests/released/run", tmp_path / "out")
    run(out, {"reco/brick.h5": ["new"], "work/brick/stack.h5": []}, "new")
    for name in ("reco/brick.h5", "reco/hits.h5", "model/showers.h5"):
        assert_same_arrays(CHECKOUT / "tests/released/run" / name, out / "previous/1" / name)


def test_an_input_is_never_an_output_and_halves_of_files_are_removed(tmp_path):
    run(tmp_path, {"reco/a.h5": ["a"]}, "")
    (tmp_path / "reco/.partial-1").touch()
    (tmp_path / "reco/mine.h5").touch()
    run(tmp_path, {"reco/a.h5": ["a"]}, "")
    assert sorted(path.name for path in (tmp_path / "reco").iterdir()) == ["a.h5", "mine.h5"]
    with pytest.raises(InputError, match="both an input and an output"):
        run(tmp_path, {"reco/a.h5": ["a"]}, "", inputs=[tmp_path / "reco/a.h5"])


def test_a_users_file_among_the_figures_stops_a_run_that_would_replace_them(tmp_path):
    folder.claim(tmp_path, {"figures": []}, {}, [])
    (tmp_path / "figures").mkdir()
    (tmp_path / "figures/contents.json").write_text('{"files": ["roc.pdf"]}')
    (tmp_path / "figures/roc.pdf").touch()
    folder.claim(tmp_path, {"figures": []}, {}, [])
    (tmp_path / "figures/mine.pdf").touch()
    with pytest.raises(InputError, match=r"mine\.pdf was not written by emshower"):
        folder.claim(tmp_path, {"figures": []}, {}, [])


@pytest.mark.slow
def test_another_input_of_the_same_name_and_another_model_lose_nothing(trained_run, brick_files, tmp_path):
    out = shutil.copytree(trained_run.out, tmp_path / "out")
    shutil.rmtree(out / "work")
    other = shutil.copy2(brick_files / "c.h5", tmp_path / "a.h5")
    second = emshower("run", other, "--model", CHECKOUT / "tests/released/run/model", "--out", out)
    assert f"kept in {out / 'previous/1'}: model/, reco/" in second.stdout
    for name in ("reco/a.h5", "reco/b.h5", "model/tracks.h5", "model/showers.h5"):
        assert_same_arrays(trained_run.out / name, out / "previous/1" / name)
    assert [path.name for path in (out / "reco").iterdir()] == ["a.h5"]

    # Other settings lose nothing, and a model that is used where it lies stays there.
    assert "kept in" not in emshower(*second.words, "--set", "showers.min_tracks=9").stdout
    emshower("run", other, "--model", out / "model", "--out", out)
    assert (out / "model/tracks.h5").exists()
