"""Where the package's files lie, and hashes of its code.

An edit reruns the jobs and recompiles the kernels that it can affect. Comments, docstrings and layout do not count.
"""

import ast
import contextlib
import functools
import hashlib
import json
import os
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

PACKAGE = Path(__file__).resolve().parent
# A wheel carries the checkout's Snakefile, config/, workflow/, envs/, profiles/ and resources/ under bundle/.
ROOT = PACKAGE / "bundle" if (PACKAGE / "bundle").is_dir() else PACKAGE.parents[1]
RESOURCES = ROOT / "resources"


class Module(NamedTuple):
    digest: str
    imports: dict[str, list[str]]  # by the public function that they stand in, or else under ""


@functools.cache
def modules(cache: Path, package: Path = PACKAGE) -> dict[str, Module]:
    """Every module by its name. Parsing takes longer than a job, so what was parsed is kept in the folder `cache`."""
    kept, known = cache / "modules.json", {}
    with contextlib.suppress(OSError, ValueError):
        known = json.loads(kept.read_bytes())
    paths = {".".join(path.relative_to(package.parent).with_suffix("").parts): path for path in package.rglob("*.py")}
    keys = {name: hashlib.sha256(path.read_bytes()).hexdigest() for name, path in paths.items()}
    parsed = {key: known.get(key) or _parsed(paths[name].read_bytes()) for name, key in keys.items()}
    if parsed.keys() != known.keys():
        with contextlib.suppress(OSError):
            partial = kept.with_suffix(f".{os.getpid()}")
            partial.write_text(json.dumps(parsed))
            partial.replace(kept)
    return {name.removesuffix(".__init__"): Module(*parsed[key]) for name, key in keys.items()}


def _parsed(source: bytes) -> Module:
    tree, imports = ast.parse(source), {}  # type: ignore[var-annotated]
    for statement in list(tree.body):
        public = isinstance(statement, ast.FunctionDef) and not statement.name.startswith("_")
        names = imports.setdefault(getattr(statement, "name", "") if public else "", [])
        for node in ast.walk(statement):
            if isinstance(node, ast.ImportFrom):
                names += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.FunctionDef | ast.ClassDef) and ast.get_docstring(node) is not None:
            del node.body[0]
    return Module(hashlib.sha256(ast.unparse(tree).encode()).hexdigest(), imports)


def imported(every: dict[str, Module], start: str, narrow: Collection[str], functions: Collection[str]) -> set[str]:
    """`start` and all that it imports. Of the functions in the `narrow` modules, only `functions` are looked into."""
    found, waiting = set(), [start]
    while waiting:
        # The top module only gathers the public names, and the settings' values reach a job as its parameters.
        if (name := waiting.pop()) in every and name not in found and name.split(".")[1:2] not in ([], ["settings"]):
            found.add(name)
            for home, names in every[name].imports.items():
                waiting += names if name not in narrow or home in ("", *functions) else []
    return found


def digest(every: dict[str, Module], names: Iterable[str]) -> str:
    return hashlib.sha256("".join(every[name].digest for name in sorted(names)).encode()).hexdigest()[:16]
