"""Kernels and helpers that allocate nothing, compiled without reference counting.

Otherwise each array handed to a helper may cost two atomic operations, several times the work of a tree walk.
"""

from typing import cast

import numba

from emshower.physics.kernels import Function

INLINED = {"forceinline": True, "error_model": "numpy", "_nrt": False}


def bare_kernel(function: Function) -> Function:
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy", _nrt=False)(function))


def bare_inline(function: Function) -> Function:
    return cast(Function, numba.njit(**INLINED)(function))
