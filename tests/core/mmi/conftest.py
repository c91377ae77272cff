import pytest

from lowfold import MMIProjection
from tests.core.mmi.samples import rings


@pytest.fixture(
    scope="package", params=[("linear", 2, "lvq"), ("rbf", 1, "knn"), ("linear", 3, "polynomial")], ids=str
)
def model(request):
    """Fitted models that between them have each mapping and each classifier."""
    mapping, d, classifier = request.param
    X, y = rings()
    fitted = MMIProjection(d, mapping=mapping, classifier=classifier).fit(X + 100, y).model_
    assert fitted.to_state().meta["mapping"]["kind"] == mapping
    return fitted
