"""Prints the kernels that gain a signature after `warm_up`. It needs a process of its own."""

import sys

import numpy as np
from numba.core.dispatcher import Dispatcher
from scipy.sparse import csr_array

from lowfold.arrays import dense
from lowfold.lift import ALGORITHM, LIFTClassifier, clustering, labels, pooling
from lowfold.lift.model import LIFTModel
from tests.core.lift.samples import documents, tagged


def signatures():
    modules = [module for name, module in sys.modules.items() if name.startswith("lowfold.")]
    kernels = [
        value for module in modules for value in vars(module).values() if isinstance(value, Dispatcher)
    ]
    return {(kernel.__name__, str(signature)) for kernel in kernels for signature in kernel.signatures}


def frozen(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def forms(X):
    for values in (X, X.astype(np.float32)):
        yield from (values, frozen(values), np.asfortranarray(values), values.repeat(2, axis=1)[:, ::2])
        sparse = csr_array(values)
        yield sparse
        parts = (sparse.data, sparse.indices.astype(np.int64), sparse.indptr.astype(np.int64))
        yield csr_array(tuple(map(frozen, parts)), X.shape)


def use(X, Y, **options):
    state = LIFTClassifier(**options, n_jobs=1).fit(X, csr_array(Y)).model_.to_state()
    state.arrays.update({name: frozen(array) for name, array in state.arrays.items()})
    model = LIFTModel.from_state(state)
    for rows in (X, X[:1]):
        model.predict(rows), model.transform(rows), model.transform(rows, 0)


def main():
    ALGORITHM.warm_up()
    warm = signatures()
    assert warm
    for X, Y in (tagged(60), documents(60)):
        for rows in forms(dense(X)):
            use(rows, Y)
        use(X[:, :1], Y[:, :1])
        use(X, np.zeros_like(Y))
        use(X, Y, reduction="frs", threshold="f1", pooling=False)
        use(X, Y, reduction="frs_ss", dependency="positive", C=1)
    # The paths of large tables.
    clustering.SHARED_ROWS = clustering._SHARED_SAMPLE = labels.MAX_ROWS = labels._BLOCK_ROWS = 30
    pooling.MAX_POOLED, labels.SPARSE_VALUES = 5, 100
    use(*tagged(100))
    use(*documents(100))
    print(sorted(signatures() - warm))


if __name__ == "__main__":
    main()
