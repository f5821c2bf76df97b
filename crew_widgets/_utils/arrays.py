"""Names for the kinds of array that the package passes around."""

import numpy as np
from numpy.typing import NDArray

Masks = NDArray[np.bool_]
Floats = NDArray[np.float64]
Ints = NDArray[np.int_]
