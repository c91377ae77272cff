import io
import json
import zipfile
from contextlib import suppress

import numpy as np
import pytest

from lowfold.errors import InvalidModelError, LimitError
from lowfold.limits import Limits
from lowfold_store import load_model
from lowfold_store.exchange import export_npz, import_npz
from tests import samples

X, _ = samples.single_label(rows=9, seed=1)


@pytest.fixture(scope="module")
def exported(model):
    return export_npz(model)


def edited(exported, save=np.savez, **changes):
    file = io.BytesIO()
    with np.load(io.BytesIO(exported), allow_pickle=False) as arrays:
        save(file, **{**arrays, **changes})
    return file.getvalue()


def header(content):
    return {"lowfold.json": np.frombuffer(content, np.uint8)}


def test_an_export_answers_alike_and_has_no_plot_sample(model, exported, tmp_path):
    (tmp_path / "model.npz").write_bytes(exported)
    for copy in import_npz(exported), load_model(tmp_path / "model.npz"), load_model(f"{tmp_path}/model.npz"):
        np.testing.assert_array_equal(copy.predict_proba(X), model.predict_proba(X))
        assert copy.card == model.card
        assert model.sample
        assert not copy.sample


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"extra": np.array([{}], dtype=object)}, "plain numbers"),
        (header(json.dumps({"format_version": 2}).encode()), "Upgrade"),
        (header(b'{"format_version": 1}'), "missing"),
        (header(b"[]"), "not a readable"),
        (header(b'{"format_version": 1, "meta": {"a": ' + b"[" * 100_000), "not a readable"),
    ],
)
def test_a_wrong_file_is_refused_with_its_cause(exported, changes, message):
    with pytest.raises(InvalidModelError, match=message):
        import_npz(edited(exported, **changes))


def test_training_data_is_not_taken_for_a_model():
    file = io.BytesIO()
    np.savez(file, X=X)
    with pytest.raises(InvalidModelError, match="not a lowfold model"):
        import_npz(file.getvalue())


def test_a_declared_shape_allocates_nothing():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive, archive.open("huge.npy", "w") as member:
        np.lib.format.write_array_header_1_0(
            member, {"descr": "<f8", "fortran_order": False, "shape": (2**50,)}
        )
    with pytest.raises(InvalidModelError, match="size that it declares"):
        import_npz(file.getvalue())


def test_the_unpacked_size_is_limited(exported):
    packed = edited(exported, np.savez_compressed, padding=np.zeros(2**18))
    with pytest.raises(LimitError, match="max_unpacked_bytes"):
        import_npz(packed, Limits(max_unpacked_bytes=2**20))


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_a_mutated_file_is_refused_or_answers_alike(model, exported, save):
    original, random = edited(exported, save), np.random.default_rng(0)
    for _ in range(300):
        mutated = np.frombuffer(original, np.uint8).copy()
        mutated[random.integers(len(mutated), size=2)] = random.integers(256, size=2)
        with suppress(InvalidModelError, LimitError):
            np.testing.assert_array_equal(import_npz(mutated.tobytes()).transform(X), model.transform(X))


def test_a_plot_sample_in_an_upload_is_dropped(exported):
    assert import_npz(edited(exported, **{"sample.points": np.zeros(3)})).sample == {}
