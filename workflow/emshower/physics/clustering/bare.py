"""Kernels and helpers that allocate nothing, compiled without reference counting.

Otherwise each array handed to a helper may cost two atomic operations, several times the work of a tree walk.
"""

from typing import Any, cast

import numba

from emshower.physics.kernels import Function

_BARE: Any = {"error_model": "numpy", "_nrt": False}
INLINED: Any = {**_BARE, "forceinline": True}


def bare_kernel(function: Function) -> Function:
    return cast(Function, numba.njit(cache=True, nogil=True, **_BARE)(function))


def bare_inline(function: Function) -> Function:
    return cast(Function, numba.njit(**INLINED)(function))
