"""Building a sparse matrix from parts that nobody has checked. SciPy's kernels trust their indices."""

import numpy as np
from scipy.sparse import csr_array

from lowfold.arrays import Array
from lowfold.errors import InputError
from lowfold.limits import Limits


def checked_csr(
    data: Array, indices: Array, indptr: Array, shape: tuple[int, int], limits: Limits
) -> csr_array:
    rows, columns = shape
    limits.require_shape(rows, columns, sparse=True)
    if len(indptr) != rows + 1 or indptr[0] != 0 or (indptr[1:] < indptr[:-1]).any():
        raise InputError(f"The sparse matrix's indptr must rise from 0 and have {rows + 1} entries.")
    if not indptr[-1] == len(indices) == len(data):
        raise InputError("The sparse matrix's indices and data must both be as long as indptr's last entry.")
    if len(outside := np.flatnonzero((indices < 0) | (indices >= columns))):
        row = np.searchsorted(indptr, outside[0], side="right")
        raise InputError(f"Row {row} has the index {indices[outside[0]]}, outside the {columns} columns.")
    with np.errstate(all="ignore"):
        parts = data.astype(np.float64), indices.astype(np.int32), indptr.astype(np.int32)
    matrix = csr_array(parts, shape=shape)
    matrix.sum_duplicates()
    if matrix.nnz < len(data):
        raise InputError(f"Row {(matrix.indptr != indptr).argmax()} gives the same column twice.")
    matrix.eliminate_zeros()
    return matrix
