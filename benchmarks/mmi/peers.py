"""scikit-learn's projections, and the score that every projection is given."""

from pathlib import Path
from typing import Any

from joblib import Memory
from sklearn import __version__ as sklearn_version
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import KNeighborsClassifier, NeighborhoodComponentsAnalysis
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.mmi.sets import Split

PEERS = ("PCA", "LDA", "NCA")

CACHE = Path(__file__).parents[2] / ".tools" / "mmi-peers"

_memory = Memory(CACHE, verbose=0)


def nca(d: int) -> Any:
    return make_pipeline(StandardScaler(), NeighborhoodComponentsAnalysis(d, random_state=0))


def accuracy(fitted: Any, data: Split) -> float:
    """The percentage of test rows that 15 nearest neighbours get right in the projection."""
    neighbours = KNeighborsClassifier(15).fit(fitted.transform(data.X), data.y)
    return 100 * neighbours.score(fitted.transform(data.X_test), data.y_test)


def peer_accuracy(peer: str, d: int, data: Split) -> float:
    """Cached on disk. NaN where LDA cannot give `d` columns."""
    return _measure(peer, d, data, sklearn_version)


@_memory.cache  # type: ignore[untyped-decorator]
def _measure(peer: str, d: int, data: Split, version: str) -> float:
    if peer == "LDA" and d >= len(set(data.y)):
        return float("nan")
    estimators = {
        "PCA": PCA(d, random_state=0),
        "LDA": LinearDiscriminantAnalysis(n_components=d),
        "NCA": nca(d),
    }
    return accuracy(estimators[peer].fit(data.X, data.y), data)
