import hashlib
import io
import json
import os

import joblib
import numpy as np
import pytest

from lowfold.errors import InputError
from lowfold_store import ConflictError, CorruptError, NotFoundError, Store, load_model
from lowfold_store.ids import new_id
from tests import samples
from tests.store.samples import stored, tidy

X, _ = samples.single_label(rows=9, seed=1)
NOT_IDS = ["", ".", "..", "../reserve.bin", "/", "a/b", "a\0b", "\ud800", "x" * 5000, new_id("model") + "\n"]


def test_a_stored_model_gives_the_same_answers(store, data_dir, model):
    card = store.models.add(model)
    assert card.items() >= json.loads(json.dumps(model.card)).items()
    assert card["job_id"] is None
    np.testing.assert_array_equal(
        Store.open(data_dir).models.load(card["id"]).transform(X), model.transform(X)
    )
    store.aliases.set("live", card["id"])
    assert load_model("live", data_dir).predict(X) == model.predict(X)


def test_the_file_holds_only_text_and_arrays(store, model):
    card = store.models.add(model)
    data = store.storage.read(f"models/{card['id']}/model.joblib")
    assert (card["sha256"], card["size_bytes"]) == (hashlib.sha256(data).hexdigest(), len(data))
    content = joblib.load(io.BytesIO(data))
    assert content["format_version"] == 1
    assert isinstance(json.loads(content["meta"]), dict)
    assert all(type(a) is np.ndarray and a.dtype != object for a in content["arrays"].values())


def test_loading_in_process_writes_nothing(tmp_path):
    with pytest.raises(NotFoundError):
        load_model("live", tmp_path / "absent")
    assert not (tmp_path / "absent").exists()


def test_pages_run_newest_first_and_survive_deletion(store, model):
    ids = [store.models.add(model)["id"] for _ in range(6)][::-1]
    first = store.models.list(None, 2)
    assert first.items[0]["name"] == "fields"
    for id in ids[1:3]:
        store.models.delete(id)
    second = store.models.list(first.next, 3)
    assert [item["id"] for item in first.items + second.items] == ids[:2] + ids[3:]
    assert second.next is None


def test_a_page_visits_few_entries_however_many_there_are(tmp_path, monkeypatch):
    shelf = Store.open(tmp_path).models.shelf
    monkeypatch.setattr("os.fsync", lambda descriptor: None)
    ids = [f"model-{1_700_000_000_000_000 + n * 10**8:013x}{0:011x}" for n in range(300)]
    for id in ids:
        shelf.publish(id)
    opened, scandir = [], os.scandir
    monkeypatch.setattr("os.scandir", lambda folder: opened.append(folder) or scandir(folder))
    assert shelf.page(ids[150], 5, str).items == ids[149:144:-1]
    assert len(opened) < 20


@pytest.mark.parametrize("name", ["model.joblib", "card.json", "record.json"])
def test_a_damaged_model_is_reported_and_harms_no_other(store, model, name):
    bad, good = store.models.add(model)["id"], store.models.add(model)["id"]
    store.storage.replace(f"models/{bad}/{name}", store.storage.read(f"models/{bad}/{name}")[:-9])
    with pytest.raises(CorruptError, match=bad):
        (store.models.card if name == "card.json" else store.models.load)(bad)
    assert store.models.load(good).predict(X) == model.predict(X)
    assert good in [item["id"] for item in store.models.list().items]
    store.models.delete(bad)


def test_a_newer_format_asks_for_an_upgrade(store, model, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("lowfold_store.model_file.FORMAT_VERSION", 2)
        id = store.models.add(model)["id"]
    with pytest.raises(CorruptError, match=r"format 2.*Upgrade"):
        store.models.load(id)


def test_deleting_hides_at_once_and_frees_the_bytes_later(store, model):
    id = store.models.add(model)["id"]
    store.models.delete(id)
    assert not store.models.exists(id)
    for call in (store.models.card, store.models.load, store.models.delete, store.resolve):
        with pytest.raises(NotFoundError):
            call(id)
    tidy(store)
    assert stored(store, "models")
    tidy(store, grace=0)
    assert stored(store, "models", "index", "deleted", "drafts") == []


def test_a_draft_is_unseen_and_expires_but_a_model_never_does(store, model):
    kept, draft = store.models.add(model)["id"], store.models.draft(model)
    store.storage.create(f"drafts/{kept}")  # As if its writer had died just after publishing.
    assert not store.models.exists(draft)
    tidy(store, 0, 0, 0)
    assert {key.split("/")[0] for key in stored(store, "models", "drafts")} == {kept}


def test_no_text_names_a_path(store):
    calls = [store.resolve, store.aliases.get, store.aliases.delete, store.jobs.get, store.datasets.get]
    calls += [store.datasets.load, store.datasets.delete, store.models.card, store.models.delete]
    for text in NOT_IDS:
        assert not store.models.exists(text)
        for call in calls:
            with pytest.raises(NotFoundError) as caught:
                call(text)
            assert len(str(caught.value).encode()) < 200
    for text in NOT_IDS[1:]:
        for collection in (store.models, store.aliases, store.datasets, store.jobs):
            with pytest.raises(InputError, match="cursor"):
                collection.list(text, 5)


def test_an_alias_moves_only_between_interchangeable_models(store, model, wider_model):
    old, new, wider = (store.models.add(m)["id"] for m in (model, model, wider_model))
    store.aliases.set("live", old)
    store.aliases.set("live", new)
    with pytest.raises(ConflictError, match=r"in: output_width\."):
        store.aliases.set("live", wider)
    assert store.resolve("live") == new
    store.aliases.set("live", wider, force=True)
    assert store.resolve("live") == wider


def test_alias_names_cannot_be_confused(store, model):
    id = store.models.add(model)["id"]
    for name in [*NOT_IDS, "Live", "é", ".hidden", id, new_id("job")]:
        with pytest.raises(InputError, match="lower-case"):
            store.aliases.set(name, id)
    with pytest.raises(NotFoundError):
        store.aliases.set("live", new_id("model"))


def test_aliases_are_paged_by_name(store, model):
    id = store.models.add(model)["id"]
    for name in ("b", "a.1", "a", "c-2"):
        store.aliases.set(name, id)
    first = store.aliases.list(None, 2)
    second = store.aliases.list(first.next, 2)
    assert [alias.name for alias in first.items + second.items] == ["a", "a.1", "b", "c-2"]
    assert second.next is None


def test_an_alias_protects_its_model(store, model):
    id = store.models.add(model)["id"]
    store.aliases.set("live", id)
    with pytest.raises(ConflictError, match="'live'"):
        store.models.delete(id)
    store.aliases.delete("live")
    store.models.delete(id)


@pytest.mark.parametrize("interrupted", ["set", "delete"])
def test_an_alias_never_dangles_when_it_races_with_a_deletion(
    store, data_dir, model, monkeypatch, interrupted
):
    id, other = store.models.add(model)["id"], Store.open(data_dir)

    def before_writing(method, action):
        write = getattr(store.storage, method)
        monkeypatch.setattr(store.storage, method, lambda *a, **k: (action(), write(*a, **k))[1])

    if interrupted == "set":
        before_writing("replace", lambda: other.models.delete(id))
        store.aliases.set("live", id)
    else:
        before_writing("create", lambda: other.aliases.set("live", id))
        with pytest.raises(ConflictError):
            store.models.delete(id)
    assert other.models.exists(other.resolve("live"))
