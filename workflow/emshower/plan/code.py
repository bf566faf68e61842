"""A hash of the code that each stage can reach, so that an edit reruns the stages it affects and no others.

The hash covers the syntax trees of top-level definitions, followed by name from the stage's module. Comments,
docstrings and layout do not count, and neither does a function that the stage never names.
"""

import ast
import contextlib
import functools
import hashlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from emshower.cache import user_cache
from emshower.config import PACKAGE

Name = tuple[str, str]  # a module, and a name in it
_ALWAYS = ""  # the statements of a module that define nothing
_WHOLE = "*"


class Module(NamedTuple):
    definitions: dict[str, list[ast.stmt]]
    imports: dict[str, list[Name]]  # by the name that they bind, wherever in the module they stand


def stage_hashes(package: Path = PACKAGE) -> dict[str, str]:
    """The hash of each module in `stages`. Parsing takes a while, so the answer is kept until a source changes."""
    sources = {path: path.read_bytes() for path in sorted(package.rglob("*.py"))}
    key = hashlib.sha256(b"\0".join(bytes(path) + source for path, source in sources.items())).hexdigest()
    kept = user_cache() / "code" / f"{key[:32]}.json"
    with contextlib.suppress(OSError, ValueError):
        return dict(json.loads(kept.read_text()))
    code = _Code({_module_name(path, package): source for path, source in sources.items()})
    hashes = {path.stem: code.hash(_module_name(path, package)) for path in package.glob("stages/*.py")}
    with contextlib.suppress(OSError):
        kept.parent.mkdir(parents=True, exist_ok=True)
        partial = kept.with_suffix(f".{os.getpid()}")
        partial.write_text(json.dumps(hashes))
        partial.replace(kept)
    return hashes


def _module_name(path: Path, package: Path) -> str:
    return ".".join(path.relative_to(package.parent).with_suffix("").parts).removesuffix(".__init__")


class _Code:
    def __init__(self, sources: dict[str, bytes]) -> None:
        self.sources = sources
        self.module = functools.cache(lambda name: _parsed(sources[name], name))
        self.visit = functools.cache(self._visit)

    def hash(self, stage: str) -> str:
        texts: dict[Name, str] = {}
        waiting = [(stage, "run")]
        while waiting:
            name = waiting.pop()
            if name not in texts and name[0] in self.sources:
                texts[name], used = self.visit(name)
                waiting += used
        return hashlib.sha256("".join(sorted(texts.values())).encode()).hexdigest()[:16]

    def _visit(self, name: Name) -> tuple[str, list[Name]]:
        """A definition's syntax tree as text, and the names that it uses."""
        home, word = name
        module = self.module(home)
        if word == _WHOLE:
            return "", [(home, each) for each in (*module.definitions, *module.imports)]
        used = [(home, _ALWAYS)]
        for source, imported in module.imports.get(word, []):
            used.append((f"{source}.{imported}", _WHOLE) if self._is_module(source, imported) else (source, imported))
        statements = module.definitions.get(word, [])
        for statement in statements:
            used += self._uses(statement, home)
        return "".join(map(ast.dump, statements)), used

    def _is_module(self, source: str, imported: str) -> bool:
        return f"{source}.{imported}" in self.sources

    def _uses(self, node: ast.AST, home: str) -> Iterator[Name]:
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            targets = self.module(home).imports.get(node.value.id, [])
            if targets and all(self._is_module(*target) for target in targets):
                yield from ((".".join(target), node.attr) for target in targets)
                return
        if getattr(node, "id", getattr(node, "attr", None)) == "import_module":
            # A module chosen at run time could be any of its neighbours.
            is_package = any(name.startswith(f"{home}.") for name in self.sources)
            folder = home if is_package else home.rpartition(".")[0]
            yield from ((name, _WHOLE) for name in self.sources if name.startswith(f"{folder}."))
        if isinstance(node, ast.Name):
            yield home, node.id
        for child in ast.iter_child_nodes(node):
            yield from self._uses(child, home)


def _parsed(source: bytes, name: str) -> Module:
    tree = ast.parse(source, name)
    module = Module({}, {})
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            for alias in node.names:
                module.imports.setdefault(alias.asname or alias.name, []).append((node.module or "", alias.name))
        elif isinstance(node, ast.Import):
            for alias in node.names:
                bound = alias.asname or alias.name.partition(".")[0]
                module.imports.setdefault(bound, []).append((alias.name, _WHOLE))
        elif isinstance(node, ast.Module | ast.FunctionDef | ast.ClassDef) and ast.get_docstring(node) is not None:
            del node.body[0]
    for statement in tree.body:
        for word in _defined(statement):
            module.definitions.setdefault(word, []).append(statement)
    return module


def _defined(statement: ast.stmt) -> list[str]:
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return []
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return [statement.name]
    if isinstance(statement, ast.Assign | ast.AnnAssign):
        targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
        return [node.id for target in targets for node in ast.walk(target) if isinstance(node, ast.Name)]
    return [_ALWAYS]
