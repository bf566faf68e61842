"""What is decided before any job starts: names, the sample sheet, models, variants and resources."""

from pathlib import Path

import pytest
from snakemake.iocontainers import Wildcards

from emshower.cli.names import sample_names
from emshower.data.errors import InputError
from emshower.plan.jobs import Jobs
from emshower.plan.run import Plan


@pytest.fixture
def plan(tmp_path):
    """A plan from a sheet whose cells are separated by `|`."""
    (tmp_path / "a.h5").write_bytes(b"0" * 1000)

    def make(*lines, **overrides):
        (tmp_path / "samples.tsv").write_text("\n".join(lines).replace("|", "\t"))
        made = Plan({"samples": "samples.tsv", **overrides}, tmp_path)
        made.check()
        return made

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
        (["sample|rol", "a|train"], "unknown column `rol`; did you mean `role`?"),
        (["sample|role", "# a remark", "a|training"], "line 3: role=training: Invalid enum value"),
        (["sample|path", "a|a.h5", "a|a.h5"], "'a' is used twice"),
        (["sample|path", "a|gone.h5"], "gone.h5: no such file"),
        (["sample,path", "a,a.h5"], "separate the columns with tabs"),
        (["sample"], "no samples"),
        (["sample|file", "a|a.h5"], "the column `file` seems to hold the files; call it `path`"),
        (["sample|path|Path", "a|a.h5|b.h5"], "has the column `path` twice"),
        (["sample", "../a"], "matching regex"),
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
    assert plan(*sheet).calibrated_on == {"": "a", "wall/": "c"}
    assert plan(*sheet, skip={"a": "corrupt"}).calibrated_on == {"": "b", "wall/": "c"}
    assert plan(*sheet, **{"calibrate.sample": "d"}).calibrated_on == {"": "a", "wall/": "d"}


def test_a_group_trains_on_its_own_samples_or_else_on_those_of_no_group(plan):
    made = plan("sample|role|group", "t|train|", "u|train|one", "a|test|one", "b|test|two")
    assert (made.model_samples("one/"), made.model_samples("two/"), made.calibrated_on) == (["u"], ["t"], {})


def test_the_users_units_do_not_apply_to_bricks_that_the_workflow_makes(plan):
    made = plan("sample|path", "a|a.h5", **{"input.columns.x": "east"})
    assert made.settings(entry=made.samples["a"]).input.columns.x == "east"
    assert made.settings(entry=made.samples["calibration-train"]).input.columns.x != "east"


def test_variants_share_the_files_of_every_step_on_which_they_agree(plan):
    made = plan("sample|path", "a|a.h5", scan={"model.trees": [7], "cluster.radius": [111, 222]})
    first, second = made.comparisons["scan"].values()
    assert [made.owner(second, step) for step in ("features", "score", "cluster")] == ["", first, second]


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
    jobs = Jobs(plan("sample|path", "small|a.h5", "large|large.h5"), local_cores=lambda: 2)
    small, large = (Wildcards(fromdict={"sample": name}) for name in ("small", "large"))
    assert (jobs.threads(small), jobs.threads(large)) == (1, 8)
    asked = jobs.request(mem_mb=100, mem_per_mb=2, minutes=5, minutes_per_gb=10)
    memory, minutes, flavour = asked["mem_mb"], asked["runtime"], asked["classad_JobFlavour"]
    assert [memory(small, 1), memory(large, 1), memory(large, 3)] == [101, 1100, 4400]
    assert [minutes(large, 1), minutes(large, 2)] == [10, 20]
    assert [flavour(large, attempt) for attempt in (2, 3, 7)] == ["espresso", "microcentury", "tomorrow"]


def test_a_huge_brick_gets_jobs_by_its_size_and_none_asks_for_its_size_in_memory(plan, tmp_path):
    with (tmp_path / "huge.h5").open("wb") as file:
        file.truncate(144 * 10**9)
    rows = "sample|path|role|origins", "small|a.h5|test|", "huge|huge.h5|test|", "taught|huge.h5|train|"
    jobs = Jobs(plan(*rows, "told|huge.h5|test|a.h5"), local_cores=lambda: 16)
    assert jobs.tile_parts(Wildcards(fromdict={"sample": "told"})) == []
    jobs = Jobs(plan(*rows), local_cores=lambda: 16)
    small, huge, taught = (Wildcards(fromdict={"sample": name, "variant": ""}) for name in ("small", "huge", "taught"))
    assert jobs.tile_parts(small) == jobs.tile_parts(taught) == []
    assert jobs.tile_parts(huge)[::359] == ["1of360", "360of360"] and jobs.tile_threads(huge) == 4
    assert jobs.submission("tracks")(huge) is None
    asked = jobs.request(mem_mb=700, mem_per_mb=5, minutes=6, minutes_per_gb=6, streams=True)
    assert asked["mem_mb"](huge, 1) < 2000 and asked["runtime"](huge, 1) == 6 + 6 * 144


def test_a_sheet_may_have_spaces_capitals_and_columns_of_the_users_own(plan):
    clean = plan("sample|path|role", "a|a.h5|train", "b|a.h5|test")
    assert plan("Sample | PATH|Scanned on|Role|", " a | a.h5 |3/4/24|Train| ", "b|a.h5 ||test ").sheet == clean.sheet


def test_only_the_demo_has_studies_that_nobody_asked_for(plan, tmp_path):
    assert (plan("sample|path", "a|a.h5").studies, Plan({}, tmp_path).studies) == ([], ["metric", "origins"])


def test_a_tilde_is_the_home_folder_in_the_configs_paths_as_in_the_sheets(plan, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    plan("sample|path", "a|~/a.h5")
    made = Plan({"samples": "~/samples.tsv", "results": "~/out", "pretrained": "~/model"}, tmp_path / "elsewhere")
    assert (made.start / made.given.results, made.pretrained) == (tmp_path / "out", tmp_path / "model")
    assert made.sheet["a"].path == tmp_path / "a.h5"
