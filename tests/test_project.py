"""The project's own rules: which way imports point, what the environments hold, and what the wheel carries."""

import ast
import graphlib
import re
import subprocess
import sys
import tomllib
import zipfile
from itertools import chain

import pytest
from packaging.requirements import Requirement
from workflow_helpers import CHECKOUT, emshower

from emshower import __version__, sources
from emshower.cache import user_cache
from emshower.config import read_yaml
from emshower.sources import PACKAGE

# Each part may import only from those in earlier tuples.
LAYERS = [
    ("data", "sources", "__version__"),
    ("settings", "cache"),
    ("physics", "geant4", "formats", "plots", "config"),
    ("scenarios", "estimators", "calorimeter"),
    ("steps",),
    ("model", "training", "spooling", "merging", "mixes"),
    ("tiles", "identity", "network"),
    ("tiled", "plan", "report"),
    ("api", "stages", "cli"),
]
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
    """Each package's version, by its name on PyPI."""
    listed = ([spec] if isinstance(spec, str) else spec["pip"] for spec in environment["dependencies"])
    specs = (re.split("=+", spec) for spec in chain(*listed))
    return {PYPI_NAMES.get(name, name): version for name, version, *_ in specs}


def test_imports_point_one_way():
    level = {part: number for number, parts in enumerate(LAYERS) for part in parts}
    for path in set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"}:
        part, names = path.relative_to(PACKAGE).with_suffix("").parts[0], [name.split(".") for name in imported(path)]
        others = {name[1] for name in names if name[0] == "emshower"} - {part}
        assert all(level[other] < level[part] for other in others), path
        banned = {"snakemake", "pickle"} | ({"pathlib", "h5py", "yaml"} if part in ("data", "physics") else set())
        assert not {name[0] for name in names} & banned, path


def test_no_modules_import_each_other():
    every = sources.modules(user_cache())
    graph = {name: set(chain(*module.imports.values())) & every.keys() - {"emshower"} for name, module in every.items()}
    # Importing a module from a package names the package too, which is no use of what the package itself defines.
    graph = {name: {other for other in others if not name.startswith(f"{other}.")} for name, others in graph.items()}
    assert len(
        list(graphlib.TopologicalSorter({name: others - {name} for name, others in graph.items()}).static_order())
    ) == len(every)


def test_only_documented_parts_of_numba_and_snakemake_are_used():
    text = "".join(
        path.read_text()
        for path in [*PACKAGE.rglob("*.py"), *CHECKOUT.glob("workflow/rules/*"), CHECKOUT / "Snakefile"]
    )
    assert set(re.findall(r"numba\.(core\S* \w+ \w+|cpython)", text)) == {"core import event"}
    assert set(re.findall(r"(?<![\w/ ]) ?workflow\.(\w+)|return workflow\.(\w+)", text)) <= {("", "cores")}
    assert "_nrt" not in text and "workdir:" not in text


def test_environments_pin_exact_versions_that_agree_with_each_other_and_with_pyproject():
    ranges = {each.name: each.specifier for each in map(Requirement, PROJECT["dependencies"])}
    ranges["python"] = Requirement("python" + PROJECT["requires-python"]).specifier
    seen = {}
    for name, environment in ENVIRONMENTS.items():
        assert environment["channels"] == ["conda-forge"]
        for package, version in pins(environment).items():
            assert re.fullmatch(r"\d+(\.\d+)+", version), f"{name}: {package}"
            assert seen.setdefault(package, version) == version, f"{name}: {package}"
            if not package.startswith(("geant4", "pip", "pythia8")):
                assert version in ranges[package], f"{name}: {package}"


def test_reconstruction_jobs_and_the_command_import_nothing_heavy():
    def loaded(*modules):
        code = f"import sys, {', '.join(modules)}; print(*sys.modules)"
        return set(
            subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
        )

    stages = ["tracks", "showers", "results"]
    heavy = {"jax", "pandas", "xgboost", "sklearn", "jsonschema", "snakemake", "uproot", "matplotlib", "pyarrow"}
    steps = "emshower.physics.tracking.scoring", "emshower.physics.showers.finding"
    assert not loaded(*(f"emshower.stages.{name}" for name in stages), "emshower.api", *steps) & heavy
    assert not loaded("emshower.cli.__main__") & {*heavy, "numpy", "numba", "yaml"}


def test_the_citation_names_this_version():
    assert read_yaml(CHECKOUT / "CITATION.cff")["version"] == __version__


@pytest.mark.slow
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


def test_no_dependency_takes_the_place_of_a_package_that_the_user_may_have():
    names = {Requirement(text).name for text in PROJECT["dependencies"]}
    assert "xgboost" in names and not [name for name in names if name.endswith("-cpu")]
