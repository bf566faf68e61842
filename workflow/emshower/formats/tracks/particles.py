"""What a simulated particle's PDG code says."""

import numpy as np

from emshower.data.arrays import Ints, Mask

_QUARK_CHARGE = np.array([0, -1, 2, -1, 2, -1, 2, -1, 2, 0])  # in thirds, by a digit of the PDG code


def is_charged(pdg: Ints) -> Mask:
    code = np.abs(pdg.astype(np.int64))
    first, second, third = (_QUARK_CHARGE[code // power % 10] for power in (1000, 100, 10))
    hadron = np.where(code // 1000 % 10 > 0, first + second + third, second - third) != 0
    nucleus = code // 10_000 % 1000 > 0
    return np.select([code >= 10**9, code >= 10**7, code > 100], [nucleus, False, hadron], np.isin(code, (11, 13, 15)))
