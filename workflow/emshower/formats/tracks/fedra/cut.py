"""FEDRA's selection of couples: a cut in ROOT's syntax, checked and applied to arrays without running any code."""

import ast
import functools
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from emshower.data.arrays import Mask
from emshower.data.errors import InputError

_Values = Mapping[str, Any]
_Term = Callable[[_Values], Any]

_SPELLINGS = (
    (r"\b(s[12]?)\.Theta\(\)", r"sqrt(\1.eTX**2 + \1.eTY**2)"),
    (r"\b(s[12]?)\.(\w+)\(\)", r"\1.e\2"),
    (r"\b(s[12]?)\.([AV]id)\((\d)\)", r"\1.e\2[\3]"),
    (r"\bcp\.", ""),
    (r"TMath::(\w+)", lambda match: match[1].lower()),
    (r"&&", " and "),
    (r"\|\|", " or "),
    (r"!(?!=)", "~"),  # `~` binds as tightly as C++'s `!`, which `not` does not
    (r"\^", "**"),
    (r"\s+", " "),
)
_OPERATIONS: dict[type, np.ufunc] = {
    ast.And: np.logical_and,
    ast.Or: np.logical_or,
    ast.Invert: np.logical_not,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
}
_FUNCTIONS: dict[str, np.ufunc] = {"abs": np.abs, "fabs": np.abs, "sqrt": np.sqrt}


class Cut(NamedTuple):
    fields: set[str]
    term: _Term

    def passed(self, values: _Values, rows: int) -> Mask:
        with np.errstate(all="ignore"):
            return np.broadcast_to(np.asarray(self.term(values), bool), rows)


def _term(node: ast.expr, fields: set[str]) -> _Term:
    operands: list[ast.expr]
    match node:
        case ast.Constant(value=int(number) | float(number)):
            return lambda _: float(number)
        case ast.Name() | ast.Attribute(ast.Name()) | ast.Subscript(ast.Attribute(ast.Name()), ast.Constant(0 | 1)):
            fields.add(name := ast.unparse(node))
            return lambda values: values[name]
        case ast.BoolOp(op=op, values=operands):
            operation = _OPERATIONS[type(op)]
        case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]) if type(op) in _OPERATIONS:
            operation, operands = _OPERATIONS[type(op)], [left, right]
        case ast.UnaryOp(op, operand) if type(op) in _OPERATIONS:
            operation, operands = _OPERATIONS[type(op)], [operand]
        case ast.Call(ast.Name(function), [operand], []) if function in _FUNCTIONS:
            operation, operands = _FUNCTIONS[function], [operand]
        case _:
            raise SyntaxError(f"{ast.unparse(node)!r} is not supported")
    terms = [_term(operand, fields) for operand in operands]
    kind = bool if isinstance(node, ast.BoolOp) else np.float64

    def apply(values: _Values) -> Any:
        numbers = [np.asarray(term(values), kind) for term in terms]
        return functools.reduce(operation, numbers) if len(numbers) > 1 else operation(*numbers)

    return apply


def parse_cut(text: str) -> Cut:
    source = text
    for pattern, replacement in _SPELLINGS:
        source = re.sub(pattern, replacement, source)
    fields: set[str] = set()
    try:
        return Cut(fields, _term(ast.parse(source.strip() or "1", mode="eval").body, fields))
    except SyntaxError as error:
        raise InputError(
            f"input.fedra.cut: cannot read {text!r} ({error.msg}); use fields such as s.eW, numbers, + - * / ^, "
            "comparisons, && || !, abs and sqrt"
        ) from None
