"""Whole runs on tiny bricks: what they write, and that it does not depend on how they were run."""

import csv
import re
import shutil
import subprocess
import sys

import h5py
import numpy as np
import pytest
from workflow_helpers import CHECKOUT, assert_same_arrays, assert_same_result, datasets, emshower, tiny_bricks

import emshower as api
from emshower import __version__
from emshower.config import read_yaml
from emshower.formats import store
from emshower.formats.tracks.native import write_native

pytestmark = pytest.mark.slow


def rows(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def test_a_result_has_a_row_for_each_input_row_and_finds_the_showers(trained_run, brick_files):
    result, given = datasets(trained_run.out / "reco/a.h5"), datasets(brick_files / "a.h5")
    assert all(array.ndim == 1 for array in result.values())
    assert {f"showers/{name}" for name in ("x", "y", "z", "tx", "ty", "energy", "brick")} <= result.keys()
    assert len(result["tracks/score"]) == len(result["tracks/shower"]) == len(given["tracks/x"])
    assert np.mean((result["tracks/shower"] >= 0) == (given["tracks/shower"] >= 0)) > 0.95
    assert trained_run.json("evaluation.json")["overall"]["found"] >= 4 / 6


def test_the_tables_and_the_summary_agree_with_the_results(trained_run):
    energies = [datasets(trained_run.out / f"reco/{name}.h5")["showers/energy"] for name in "ab"]
    table = rows(trained_run.out / "showers.csv")
    np.testing.assert_allclose([float(row["energy"]) for row in table], np.concatenate(energies))
    assert [row["sample"] for row in rows(trained_run.out / "evaluation.csv")] == ["overall", "a", "b"]
    assert f"Found {len(table)} showers in 2 bricks" in trained_run.stdout
    assert "Detector assumed: opera" in trained_run.stdout and "rest on the calibration" not in trained_run.stdout


def test_every_output_records_what_it_was_made_from(trained_run, brick_files):
    files = list(trained_run.out.glob("**/*.h5"))
    assert len(files) >= 25
    for path in files:
        with store.Reader(path) as reader:
            assert reader.file.attrs["package_version"] == __version__
            assert reader.provenance.seed == 1 and reader.provenance.inputs, path
    with store.Reader(trained_run.out / "work/a/stack.h5") as reader:
        assert reader.provenance.inputs == {str(brick_files / "a.h5"): store.checksum(brick_files / "a.h5")}
        assert "truth" not in reader.file["bricks/0"]
    assert trained_run.json("evaluation.json")["inputs"]["reco/a.h5"] == store.recorded_checksum(
        trained_run.out / "reco/a.h5"
    )


def test_a_stored_model_gives_the_same_arrays_on_one_core_and_is_copied(trained_run, model_run):
    for name in ("reco/b.h5", "model/tracks.h5", "model/showers.h5"):
        assert_same_arrays(trained_run.out / name, model_run.out / name)


def test_training_does_not_depend_on_cores_or_on_other_samples(trained_run, brick_files, tmp_path):
    emshower("run", brick_files / "b.h5", "--train", brick_files / "train.h5", "--out", tmp_path, "--cores", 1)
    for name in ("reco/b.h5", "model/tracks.h5", "model/showers.h5"):
        assert_same_arrays(trained_run.out / name, tmp_path / name)


@pytest.mark.parametrize("words", [["--set", "model.depth=3"], ["--detector", "snd"], ["--compare"]])
def test_a_setting_that_contradicts_the_model_is_refused_by_name(model_run, words):
    line = emshower(*model_run.words, *words, check=False).one_line()
    assert "contradicts the model" in line
    assert {"--set": "model.depth=3", "--detector": "detector.", "--compare": "model.kind"}[words[0]] in line


def test_bricks_of_one_file_come_back_in_its_row_order_and_an_unsuited_one_stops_alone(trained_run, tmp_path):
    (a,), (b,), (c,) = (tiny_bricks(name) for name in "abc")
    stretched = c._replace(tracks=c.tracks._replace(z=c.tracks.z * 1.3))
    write_native(tmp_path / "many.h5", [brick._replace(number=n) for n, brick in enumerate([a, stretched, b])], {})
    with h5py.File(tmp_path / "many.h5", "r+") as file:
        # Interleave the bricks, keeping the order within each.
        brick = file["tracks/brick"][:]
        order = np.argsort(np.concatenate([np.arange(count) for count in np.bincount(brick)]), kind="stable")
        for column in file["tracks"].values():
            column[:] = column[:][order]
    run = emshower(
        "run", tmp_path / "many.h5", "--model", trained_run.out / "model", "--out", tmp_path / "out", check=False
    )
    assert run.status == 1 and "brick 1" in run.stderr and "pitch" in run.stderr
    result, brick = datasets(run.out / "reco/many.h5"), brick[order]
    assert np.isnan(result["tracks/score"][brick == 1]).all()
    for number, name in ((0, "a"), (2, "b")):
        alone, own = datasets(trained_run.out / f"reco/{name}.h5"), result["tracks/shower"][brick == number]
        np.testing.assert_array_equal(result["tracks/score"][brick == number], alone["tracks/score"])
        assert set(result["showers/brick"][own[own >= 0]]) == {number}
        np.testing.assert_array_equal(
            result["showers/x"][own[own >= 0]], alone["showers/x"][alone["tracks/shower"][own >= 0]]
        )
    assert run.json("evaluation.json")["overall"] == trained_run.json("evaluation.json")["overall"]


def test_origins_a_scan_and_exports(trained_run, brick_files, tmp_path):
    given = datasets(brick_files / "a.h5")
    columns = ["x", "y", "z", "tx", "ty"]
    origins = np.column_stack([given[f"showers/{name}"][:2] for name in columns])
    np.savetxt(tmp_path / "origins.csv", origins, delimiter=",", header=",".join(columns), comments="")
    run = emshower(
        *("run", brick_files / "a.h5", "--model", trained_run.out / "model", "--out", tmp_path / "out"),
        *("--origins", tmp_path / "origins.csv", "--scan", "showers.min_tracks=8,100000", "--export", "kaggle"),
    )
    np.testing.assert_allclose(np.sort(datasets(run.out / "reco/a.h5")["showers/x"]), np.sort(origins[:, 0]), atol=1)
    known, blind = rows(run.out / "comparison/origins.csv")
    assert (known["variant"], known["reported"]) == ("known_origins", "2")
    assert int(blind["reported"]) == len(datasets(trained_run.out / "reco/a.h5")["showers/x"])
    assert float(known["track_precision"]) > 0.5 and float(blind["track_recall"]) > 0.5
    assert [row["variant"] for row in rows(run.out / "comparison/scan.csv")] == [
        "showers.min_tracks=8",
        "showers.min_tracks=100000",
    ]
    assert "found" not in rows(run.out / "comparison/scan.csv")[0] and "give --validation" in run.stdout
    assert not list(run.out.glob("variants/*/work")), "nothing before `showers` differs"
    assert len(rows(run.out / "export/kaggle/a.kaggle.csv")) == len(given["tracks/x"])


def test_self_calibration_moves_past_a_corrupt_first_file_and_measures_itself(brick_files, tmp_path):
    (tmp_path / "broken.h5").write_bytes((brick_files / "a.h5").read_bytes()[:5000])
    (brick,) = tiny_bricks("a")
    write_native(tmp_path / "plain.h5", [brick._replace(truth=None)], {})
    run = emshower(
        *("run", tmp_path / "broken.h5", tmp_path / "plain.h5", "--out", tmp_path / "out"),
        *("--injection", "--false-rate", "--set", "calibrate.showers=60", "--set", "inject.showers=10"),
        check=False,
    )
    assert "broken.h5" in run.one_line()
    summary = run.json("summary.json")
    assert (summary["calibrated_on"], [each["sample"] for each in summary["refused"]]) == (["plain"], ["broken"])
    assert summary["bricks"][0]["showers"] >= 2 and "rest on the calibration" in run.stdout
    assert summary["injection"]["plain"]["rows"][0]["found"] >= 0.5
    assert summary["false_rate"]["plain"]["per_brick"] < 1
    assert summary["injection"]["plain"]["events"]["rows"][0]["located"] > 0
    assert summary["false_rate"]["plain"]["electrons"]["chance"]["cm2"] > 0


def test_odd_names_and_equal_stems(trained_run, brick_files, tmp_path):
    names = {'one/it\'s "$HOME" `x`.h5': "a", "one/same.h5": "a", "two {b}/same.h5": "b"}
    for name, source in names.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(brick_files / f"{source}.h5", tmp_path / name)
    out = tmp_path / "out {x} $y"
    emshower("run", *names, "--model", trained_run.out / "model", "--out", out, cwd=tmp_path)
    results = {'it\'s "$HOME" `x`': "a", "one_same": "a", "two _b__same": "b"}
    assert sorted(path.stem for path in (out / "reco").iterdir()) == sorted(results)
    for stem, source in results.items():
        assert_same_arrays(out / "reco" / f"{stem}.h5", trained_run.out / "reco" / f"{source}.h5")


def test_plain_snakemake_runs_a_sheet_and_a_sample_keeps_its_random_numbers(brick_files, tmp_path):
    def simulated(folder, *names):
        sheet = "sample\tsettings\n" + "".join(f"{name}\t{{simulate.scenario: tiny}}\n" for name in names)
        (tmp_path / "sheet.tsv").write_text(sheet)
        words = [
            "-s",
            CHECKOUT / "Snakefile",
            f"{folder}/simulated/a.h5",
            "--config",
            "samples=sheet.tsv",
            f"results={folder}",
        ]
        subprocess.run([sys.executable, "-m", "snakemake", *words, "--cores", "1"], cwd=tmp_path, check=True)
        return tmp_path / folder / "simulated/a.h5"

    assert_same_arrays(simulated("after_another", "z", "a"), brick_files / "a.h5")


def test_the_demo_plans_training_both_metrics_and_the_calorimeter(tmp_path):
    planned = emshower("run", "--out", tmp_path, "--", "--dry-run").stdout
    for name in ("model/tracks.h5", "variants/dbscan_euclidean/", "comparison/origins.csv", "calorimeter/"):
        assert name in planned
    assert "rule geant4" not in planned and "rule calibrate" not in planned


def test_on_htcondor_a_brick_is_one_submission_with_a_flavour_and_a_memory_request(model_run, brick_files):
    resources = read_yaml(CHECKOUT / "profiles/htcondor/config.yaml")["default-resources"]
    options = ["--dry-run", "--jobs", 5, "--cores", 8, "--default-resources", *map("=".join, resources.items())]
    planned = emshower(*model_run.words, brick_files / "c.h5", "--", *options).stdout
    assert planned.count("Group job") == 1
    grouped = re.findall(r"^ {8}resources: (.*)", planned, re.MULTILINE)
    assert len(grouped) == 6
    for line in grouped:
        asked = dict(pair.split("=") for pair in line.split(", "))
        assert (asked["classad_JobFlavour"], asked["htcondor_request_mem_mb"]) == ("microcentury", asked["mem_mb"])


def test_python_gives_the_arrays_of_the_workflow(trained_run, brick_files):
    result = api.reconstruct(brick_files / "a.h5", api.train(brick_files / "train.h5"))
    assert_same_result(result, trained_run.out / "reco/a.h5")


def snakemake(folder, *words):
    return subprocess.run(
        [sys.executable, "-m", "snakemake", *map(str, words)], cwd=folder, capture_output=True, text=True
    )


def test_as_a_module_the_workflow_leaves_its_parent_where_it_is(trained_run, brick_files, tmp_path):
    (tmp_path / "sheet.tsv").write_text(f"sample\tpath\nb\t{brick_files / 'b.h5'}\n")
    settings = {"samples": "sheet.tsv", "results": "showers", "pretrained": str(trained_run.out / "model")}
    (tmp_path / "Snakefile").write_text(
        'rule all:\n    input: "deep/er.txt"\n'
        f'module emshower:\n    snakefile: "{CHECKOUT / "Snakefile"}"\n    config: {settings}\n'
        "use rule * from emshower as emshower_*\n"
        'rule own:\n    input: "showers/reco/b.h5"\n    output: "{sample}.txt"\n    shell: "pwd > {output}"\n'
    )
    done = snakemake(tmp_path, "--cores", 2)
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "deep/er.txt").read_text().strip() == str(tmp_path)
    assert_same_arrays(tmp_path / "showers/reco/b.h5", trained_run.out / "reco/b.h5")


def test_parsing_the_workflow_touches_no_sample_and_no_model(tmp_path):
    (tmp_path / "sheet.tsv").write_text("sample\tpath\na\tgone.h5\n")
    words = "-s", CHECKOUT / "Snakefile", "--config", "samples=sheet.tsv", "pretrained=nowhere"
    assert "chains" in snakemake(tmp_path, "--list-rules", *words).stdout
    assert "nowhere: not a model" in snakemake(tmp_path, "--dry-run", *words).stderr


def test_plain_snakemake_does_not_take_the_commands_results_for_its_own(model_run, brick_files, tmp_path):
    shutil.copytree(model_run.out, tmp_path / "results")
    (tmp_path / "sheet.tsv").write_text(f"sample\tpath\nb\t{brick_files / 'b.h5'}\n")
    settings = "samples=sheet.tsv", "pretrained=results/model", "cluster={radius: 222}"
    assert "rule cluster" in snakemake(tmp_path, "-s", CHECKOUT / "Snakefile", "-n", "--config", *settings).stdout


def test_plain_snakemake_refuses_a_repeated_section_too(tmp_path):
    (tmp_path / "twice.yaml").write_text("cluster: {radius: 1}\ncluster: {method: mst}")
    assert "given twice" in snakemake(tmp_path, "-s", CHECKOUT / "Snakefile", "-n", "--configfile", "twice.yaml").stderr


def test_origins_that_do_not_exist_are_not_compared(trained_run, tmp_path):
    write_native(tmp_path / "plain.h5", [tiny_bricks("a")[0]._replace(truth=None)], {})
    words = "--model", trained_run.out / "model", "--out", tmp_path / "out", "--set", "studies=origins"
    assert "no known origins" in emshower("run", tmp_path / "plain.h5", *words, check=False).one_line()


def test_a_scanned_value_gives_what_setting_it_gives_and_is_judged_on_validation_bricks(brick_files, tmp_path):
    words = "run", brick_files / "a.h5", "--set", "calibrate.showers=40"
    changes = ["showers.min_tracks=250", "chains.min_evidence=9"]
    scan = emshower(*words, "--out", tmp_path / "scan", *(f"--scan={change}" for change in changes))
    plain = emshower(*words, "--out", tmp_path / "set", *(f"--set={change}" for change in changes))
    (variant,), (row,) = scan.json("comparison/scan.json")["variants"], rows(scan.out / "comparison/scan.csv")
    assert_same_arrays(scan.out / variant["folder"] / "reco/a.h5", plain.out / "reco/a.h5")
    validation = datasets(plain.out / "calibration/validation.h5")
    assert (row["judged_on"], int(row["tracks"])) == ("validation", len(validation["tracks/x"]))

    own = api.reconstruct(brick_files / "a.h5", api.calibrate(brick_files / "a.h5", {"calibrate.showers": 40}))
    assert_same_result(own, scan.out / "reco/a.h5")


def test_a_scan_is_judged_on_the_training_bricks_that_were_held_out(trained_run, tmp_path):
    out = shutil.copytree(trained_run.out, tmp_path / "out")
    run = emshower(*trained_run.words, "--out", out, "--scan", "showers.min_confidence=0.5")
    assert rows(out / "comparison/scan.csv")[0]["bricks"] == "2" and "judged on the validation bricks" in run.stdout
    assert [row["brick"] for row in rows(out / "work/validation.csv")] == ["", "2", "7"]
