"""What is decided before any job starts: names, the sample sheet, models, variants and resources."""

from pathlib import Path

import pytest
from snakemake.iocontainers import Wildcards

from emshower.cli.names import sample_names
from emshower.data.errors import InputError
from emshower.plan import folder
from emshower.plan.htcondor import flavour
from emshower.plan.jobs import Jobs
from emshower.plan.run import Plan


@pytest.fixture
def plan(tmp_path):
    """A plan from a sheet whose cells are separated by `|`."""
    (tmp_path / "a.h5").write_bytes(b"0" * 1000)

    def make(*lines, **overrides):
        (tmp_path / "samples.tsv").write_text("\n".join(lines).replace("|", "\t"))
        return Plan({"samples": "samples.tsv", "studies": [], **overrides}, tmp_path)

    return make


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        (["/d/a.h5", "/d/b.csv.gz", "/d/it's $x.h5"], ["a", "b", "it's $x"]),
        (["/d/x/a.h5", "/d/y/a.h5", "/d/y/b.h5"], ["x_a", "y_a", "b"]),
        (["/one/x/a.h5", "/two/x/a.h5"], ["one_x_a", "two_x_a"]),
        (["/d/a.h5", "/d/a.csv"], ["a_h5", "a_csv"]),
        (["/x/a.h5", "/y/a.h5", "/z/x_a.h5"], ["x_a_", "y_a", "x_a"]),
        (["/d/{a}.h5"], ["_a_"]),
    ],
)
def test_samples_are_named_by_stem_and_never_alike(paths, names):
    assert sample_names(list(map(Path, paths))) == names


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["sample|rol", "a|train"], "line 2: unknown key rol; did you mean role?"),
        (["sample|role", "# a remark", "a|training"], "line 3: role: 'training' is not one of"),
        (["sample|path", "a|a.h5", "a|a.h5"], "'a' is used twice"),
        (["sample|path", "a|gone.h5"], "gone.h5: no such file"),
        (["sample,path", "a,a.h5"], "separate the columns with tabs"),
        (["sample"], "no samples"),
        (["sample", "../a"], "does not match"),
        (["sample|settings", "a|{model.trees: 3}"], "model.trees cannot differ between samples"),
        (["sample|settings", "a|{simulate.shower: 3}"], "unknown key simulate.shower"),
    ],
)
def test_a_bad_sheet_is_named_with_its_line(plan, lines, message):
    with pytest.raises(InputError) as error:
        plan(*lines)
    assert message in str(error.value)


def test_each_group_calibrates_on_its_first_usable_sample_unless_one_is_named(plan):
    sheet = ["sample|path|group", "a|a.h5|", "b|a.h5|", "c|a.h5|wall", "d|a.h5|wall"]
    assert plan(*sheet).calibration_sample == {"": "a", "wall/": "c"}
    assert plan(*sheet, skip={"a": "corrupt"}).calibration_sample == {"": "b", "wall/": "c"}
    assert plan(*sheet, **{"calibrate.sample": "d"}).calibration_sample == {"": "a", "wall/": "d"}


def test_a_group_trains_on_its_own_samples_or_else_on_those_of_no_group(plan):
    made = plan("sample|role|group", "t|train|", "u|train|one", "a|test|one", "b|test|two")
    assert (made.model_samples("one/"), made.model_samples("two/"), made.calibration_sample) == (["u"], ["t"], {})


def test_the_users_units_do_not_apply_to_bricks_that_the_workflow_makes(plan):
    made = plan("sample|path", "a|a.h5", **{"input.columns.x": "east"})
    assert made.settings(sample="a")["input"]["columns"]["x"] == "east"
    assert made.settings(sample="calibration-train")["input"]["columns"]["x"] != "east"


def test_variants_share_the_files_of_every_step_on_which_they_agree(plan):
    made = plan("sample|path", "a|a.h5", scan={"model.trees": [7], "cluster.radius": [111, 222]})
    first, second = made.comparisons["scan"].values()
    assert made.file("features", "a", second) == "work/a/features.h5"
    assert made.file("score", "a", second) == f"{first}work/a/scores.h5"
    assert made.file("cluster", "a", second) == f"{second}work/a/cores.h5"


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"scan": {"cluster.radus": [1]}}, "unknown key cluster.radus"),
        ({"scan": {"simulate.showers": [1]}}, "simulate.showers cannot be varied"),
        ({"scan": {"seed": list(range(30)), "model.trees": list(range(1, 30))}}, "over 500 combinations"),
        ({"studies": ["metods"]}, "no study is called metods"),
    ],
)
def test_a_bad_study_is_named(plan, overrides, message):
    with pytest.raises(InputError, match=message):
        plan("sample|path", "a|a.h5", **overrides)


def test_threads_memory_and_time_follow_the_sample_and_the_attempt(plan, tmp_path):
    with (tmp_path / "large.h5").open("wb") as file:
        file.truncate(500_000_000)
    jobs = Jobs(plan("sample|path", "small|a.h5", "large|large.h5"), conda=False, local_cores=lambda: 2)
    small, large = (Wildcards(fromdict={"sample": name}) for name in ("small", "large"))
    assert (jobs.threads(small), jobs.threads(large)) == (1, 8)
    memory, minutes = jobs.memory(base=100, per_input=2), jobs.minutes(base=5, per_gb=10)
    assert [memory(small, 1), memory(large, 1), memory(large, 3)] == [101, 1100, 4400]
    assert [minutes(large, 1), minutes(large, 2)] == [10, 20]
    assert [flavour(minutes) for minutes in (20, 21, 500)] == ["espresso", "microcentury", "tomorrow"]


def test_results_that_a_run_no_longer_makes_are_set_aside_and_other_files_left(tmp_path):
    folder.claim(tmp_path, ["reco/a.h5", "reco/b.h5", "work/a/links.h5"], [], whole_run=True)
    for name in ("reco/a.h5", "reco/b.h5", "reco/mine.h5", "work/a/links.h5", "previous/reco/a.h5", "reco/.partial-1"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(name)
    folder.claim(tmp_path, ["reco/b.h5"], [], whole_run=True)
    assert sorted(path.name for path in (tmp_path / "reco").iterdir()) == ["b.h5", "mine.h5"]
    assert (tmp_path / "previous/reco/a.h5").read_text() == "previous/reco/a.h5"
    assert (tmp_path / "previous/reco/a_.h5").read_text() == "reco/a.h5"
    assert (tmp_path / "work/a/links.h5").exists()
    with pytest.raises(InputError, match="both an input and an output"):
        folder.claim(tmp_path, ["reco/b.h5"], [tmp_path / "reco/b.h5"], whole_run=True)


def test_a_users_file_among_the_figures_stops_a_run_that_would_replace_them(tmp_path):
    folder.claim(tmp_path, ["figures"], [], whole_run=True)
    (tmp_path / "figures").mkdir()
    (tmp_path / "figures/contents.json").write_text('{"files": ["roc.pdf"]}')
    (tmp_path / "figures/roc.pdf").touch()
    folder.claim(tmp_path, ["figures"], [], whole_run=True)
    (tmp_path / "figures/mine.pdf").touch()
    with pytest.raises(InputError, match=r"mine\.pdf was not written by emshower"):
        folder.claim(tmp_path, ["figures"], [], whole_run=True)
