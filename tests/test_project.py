"""The project's own rules: which way imports point, what the environments hold, and what the wheel carries."""

import ast
import re
import subprocess
import sys
import tomllib
import zipfile

import pytest
from packaging.requirements import Requirement
from workflow_helpers import CHECKOUT, emshower

from emshower import __version__
from emshower.config import PACKAGE, read_yaml

# What each layer may import from the package, besides itself. The entry points (cli, stages, plan, api) may use all.
ALLOWED = {
    "data": set(),
    "physics": {"data"},
    "geant4": {"data"},
    "formats": {"data", "__version__"},
    "plots": {"data", "__version__"},
}
PYPI_NAMES = {"python-xxhash": "xxhash", "py-xgboost": "xgboost", "matplotlib-base": "matplotlib"}
ENVIRONMENTS = {path.stem: read_yaml(path) for path in sorted((CHECKOUT / "envs").glob("*.yaml"))}
PROJECT = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]


def imported(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path}: imports are absolute, so that code hashes can follow them"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def pins(environment):
    """Each conda package's version, by its name on PyPI."""
    specs = (spec.split("=") for spec in environment["dependencies"] if isinstance(spec, str) and spec != "pip")
    return {PYPI_NAMES.get(name, name): version for name, version, *_ in specs}


@pytest.mark.parametrize("layer", ALLOWED)
def test_imports_point_one_way(layer):
    for path in (PACKAGE / layer).rglob("*.py"):
        names = [name.split(".") for name in imported(path)]
        assert {name[1] for name in names if name[0] == "emshower"} <= {layer, *ALLOWED[layer]}, path
        banned = {"snakemake", "pickle"} | ({"pathlib", "h5py", "yaml"} if layer in ("data", "physics") else set())
        assert not {name[0] for name in names} & banned, path


def test_stages_and_the_api_know_nothing_of_the_command_line_or_snakemake():
    for path in [*PACKAGE.glob("stages/*.py"), *PACKAGE.glob("*.py")]:
        assert not [name for name in imported(path) if name.startswith(("emshower.cli", "snakemake"))]


def test_environments_pin_exact_versions_that_agree_with_each_other_and_with_pyproject():
    ranges = {each.name: each.specifier for each in map(Requirement, PROJECT["dependencies"])}
    ranges["python"] = Requirement("python" + PROJECT["requires-python"]).specifier
    seen = {}
    for name, environment in ENVIRONMENTS.items():
        assert environment["channels"] == ["conda-forge"]
        for package, version in pins(environment).items():
            assert re.fullmatch(r"\d+(\.\d+)+", version), f"{name}: {package}"
            assert seen.setdefault(package, version) == version, f"{name}: {package}"
            if not package.startswith(("geant4", "pip")):
                assert version in ranges[package], f"{name}: {package}"


def test_reconstruction_jobs_and_the_command_import_nothing_heavy():
    def loaded(*modules):
        code = f"import sys, {', '.join(modules)}; print(*sys.modules)"
        return set(
            subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
        )

    stages = ["ingest", "align", "neighbours", "chains", "features", "score", "cluster", "showers", "evaluate"]
    heavy = {"pandas", "xgboost", "sklearn", "jsonschema", "snakemake", "uproot", "matplotlib", "pyarrow"}
    assert not loaded(*(f"emshower.stages.{name}" for name in stages)) & heavy
    assert not loaded("emshower.cli.__main__") & {*heavy, "numpy", "numba", "yaml"}


def test_the_citation_names_this_version():
    assert read_yaml(CHECKOUT / "CITATION.cff")["version"] == __version__


def test_the_wheel_runs_outside_the_checkout(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path]
    subprocess.run(build, cwd=CHECKOUT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    # `python -m` finds the package in the working folder first.
    planned = emshower("run", "--out", tmp_path / "out", "--", "--dry-run", cwd=tmp_path / "site").stdout
    assert str(tmp_path / "site/emshower/bundle/resources/opera_showers.h5") in planned
    bundled = {path.relative_to(tmp_path / "site/emshower/bundle") for path in tmp_path.glob("site/*/bundle/**/*.*")}
    for folder in ("config", "envs", "profiles", "resources", "workflow/rules", "workflow/schemas"):
        assert {path.relative_to(CHECKOUT) for path in (CHECKOUT / folder).rglob("*.*")} <= bundled
