"""What the Bayesian sampler believes about a space: its features, its targets and the Gaussian process."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
