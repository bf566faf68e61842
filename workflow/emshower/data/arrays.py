"""Short names for array types."""

import numpy as np
from numpy.typing import NDArray

F32 = NDArray[np.float32]
F64 = NDArray[np.float64]
I16 = NDArray[np.int16]
I32 = NDArray[np.int32]
I64 = NDArray[np.int64]
U8 = NDArray[np.uint8]
U32 = NDArray[np.uint32]
Mask = NDArray[np.bool_]
Points = NDArray[np.complexfloating]  # x + iy
Real = float | np.floating  # kernels keep to single precision where speed needs it
Whole = int | np.integer
Floats = NDArray[np.floating]
Ints = NDArray[np.integer]
