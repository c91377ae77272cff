import pyarrow as pa

from lowfold.data import Table
from tests import samples


def table_of(algorithm):
    """The shared sample, with its answers in the column "target"."""
    X, y = samples.single_label() if algorithm == "mmi" else samples.multi_label()
    return Table.of(pa.table({f"x{j}": column for j, column in enumerate(X.T)} | {"target": y}))


def tidy(store, grace=3600, temporary=3600, jobs=3600):
    store.tidy(grace_seconds=grace, temporary_seconds=temporary, job_seconds=jobs)


def stored(store, *folders):
    return [key for folder in folders for key in store.storage.keys(folder)]
