"""Every format gives the same matrix and target, and so the same model and the same answers."""

import json

import numpy as np
import pyarrow as pa
import pytest
from scipy import sparse

from lowfold.training import TrainingSpec, train
from lowfold_service.readers import Source, read_rows, read_table
from tests import samples
from tests.service.readers import support
from tests.service.readers.support import LIMITS, NAMED_FORMATS, fit, mixed_table, saved


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("name", NAMED_FORMATS)
def test_named_formats_agree(name, seed):
    table, write = mixed_table(seed), NAMED_FORMATS[name]
    expected = fit(support.parquet(table), target="class")
    assert expected.X[:, 0].tolist() == table["größe"].to_pylist()
    assert expected.y == table["class"].to_pylist()

    fitted = fit(write(table), target="class")
    assert (fitted.schema.feature_names, fitted.y) == (expected.schema.feature_names, expected.y)
    np.testing.assert_array_equal(fitted.X, expected.X)

    shuffled = table.select(np.random.default_rng(seed).permutation(table.num_columns).tolist())
    np.testing.assert_array_equal(expected.serve(write(shuffled)), expected.X)
    np.testing.assert_array_equal(fitted.serve(write(table[seed : seed + 1])), expected.X[[seed]])
    truth = expected.target.read(read_rows(Source(write(table)), expected.schema, LIMITS, expected.target))
    assert [truth.classes[i] for i in truth.y] == expected.y


def _matrix(seed, density):
    random = np.random.default_rng(seed)
    X = random.normal(size=(30, 6)) * (random.random((30, 6)) < density)
    X[0] = random.normal(size=6)
    return X + 0.0, random.permutation(np.arange(30) % 3)


def _vectors(X):
    return pa.FixedSizeListArray.from_arrays(X.ravel(), X.shape[1])


def _text(X):
    return saved(np.savetxt, X, delimiter=",")


def _training_bodies(X, y):
    yield json.dumps({"X": X.tolist(), "y": y.tolist()}), {}
    yield json.dumps({"X": support.sparse_json(X), "y": y.tolist()}), {}
    yield saved(np.savez_compressed, X=np.asfortranarray(X), y=y[:, None]), {}
    yield saved(np.save, np.column_stack([y, X]).astype(">f8")), {"target": "x0"}
    yield _text(np.column_stack([X, y])), {"target": "x6"}
    yield support.svmlight(X, y, base=0), {}
    yield support.svmlight(X, y, base=1), {}
    yield support.parquet(pa.table({"v": X.tolist(), "y": y})), {"target": "y"}
    yield support.arrow(pa.table({"v": _vectors(X), "y": y})), {"target": "y"}


def _serving_bodies(X):
    yield json.dumps({"X": X.tolist()})
    yield json.dumps(X.tolist())
    yield json.dumps({"X": support.sparse_json(X)})
    yield saved(np.save, X)
    yield saved(sparse.save_npz, sparse.csr_array(X))
    yield _text(X)
    yield support.arrow(pa.table({"any": _vectors(X)}), rows=7)


@pytest.mark.parametrize(("seed", "density"), [(0, 1), (1, 0.6), (2, 0.2)])
def test_formats_without_names_agree(seed, density):
    X, y = _matrix(seed, density)
    for body, options in _training_bodies(X, y):
        fitted = fit(body, **options)
        assert (fitted.X.tolist(), fitted.y) == (X.tolist(), y.tolist())
        for rows in (X, X[:1]):
            for sent in _serving_bodies(rows):
                np.testing.assert_array_equal(fitted.serve(sent), rows)


def _multi_label_bodies(X, tags, names):
    Y = np.array([[name in row for name in names] for row in tags])
    columns = {f"x{i}": column for i, column in enumerate(X.T)}
    labels = {name: Y[:, i] for i, name in enumerate(names)}
    yield json.dumps({"X": X.tolist(), "y": tags}), {}
    yield json.dumps({"X": X.tolist(), "Y": (Y + 0).tolist(), "label_names": names}), {}
    yield json.dumps({"X": X.tolist(), "Y": support.sparse_json(Y + 0), "label_names": names}), {}
    yield saved(np.savez, X=X, Y=Y, label_names=names), {}
    yield support.parquet(pa.table(columns | {"tags": tags})), {"target": "tags"}
    for joined, separator in ([" | ".join(row) for row in tags], "|"), (list(map(str, tags)), ","):
        yield support.csv(pa.table(columns | {"t": joined})), {"target": "t", "label_separator": separator}
    for no, yes in (0, 1), ("FALSE", "TRUE"), ("no", "Yes"), (0.0, 1.0):
        spelt = {name: np.where(column, yes, no) for name, column in labels.items()}
        yield support.csv(pa.table(columns | spelt)), {"target": names}


def test_forms_of_a_multi_label_target_agree():
    X, tags = samples.multi_label(40)
    for body, options in _multi_label_bodies(X, tags, samples.LABELS):
        fitted = fit(body, True, **options)
        assert (fitted.X.tolist(), fitted.y) == (X.tolist(), tags)
    numbered = [[samples.LABELS.index(tag) for tag in row] for row in tags]
    assert fit(support.svmlight(X, numbered), True).y == numbered


def test_models_from_three_formats_are_the_same():
    table = mixed_table(0, rows=60)
    spec = TrainingSpec(algorithm="mmi", target="class", ignore="größe", params={"random_state": 0})
    bodies = [NAMED_FORMATS[name](table) for name in ("csv from Excel", "json records", "arrow file")]
    models = [train(read_table(Source(body), LIMITS), spec, n_jobs=1) for body in bodies]
    answers = [
        model.features(model.schema.encode(read_rows(Source(body), model.schema, LIMITS)).X).tolist()
        for model, body in zip(models, reversed(bodies), strict=True)
    ]
    assert answers[0] == answers[1] == answers[2]
    assert models[0].record.metrics == models[1].record.metrics == models[2].record.metrics
