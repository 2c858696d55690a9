"""Prints the type and the values of each .npy file given."""

import sys

import numpy as np

for path in sys.argv[1:]:
    values = np.load(path)
    print(values.dtype, values.tolist())
