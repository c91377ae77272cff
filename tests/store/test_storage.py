import fcntl
import os
import secrets
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from lowfold_store import StorageError, Store
from lowfold_store.storage import folder, open_storage
from tests.servers import free_port


@pytest.fixture
def storage(store):
    return store.storage


def test_create_never_overwrites_and_replace_does(storage):
    assert storage.read("a/b") is None
    assert not storage.exists("a/b")
    assert storage.create("a/b", b"1")
    assert not storage.create("a/b", b"2")
    assert storage.read("a/b") == b"1"
    storage.replace("a/b", b"3")
    assert storage.read("a/b") == b"3"
    storage.delete("a/b", "a/never")
    storage.delete()
    assert not storage.exists("a/b")


def test_one_of_many_racing_creators_wins(storage):
    # SeaweedFS lets in one writer of a key after each ever longer pause. The eighth would wait over 30 s.
    racers = 8 if isinstance(storage, folder.Folder) else 3
    with ThreadPoolExecutor(racers) as pool:
        for key in (f"race/{n}/claim" for n in range(10)):
            won = list(pool.map(lambda n, key=key: storage.create(key, bytes([n])), range(racers)))
            assert won.count(True) == 1
            assert storage.read(key) == bytes([won.index(True)])


def test_racing_updates_are_all_applied(storage):
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: storage.update("count", lambda old: (old or b"") + b"x"), range(20)))
    assert storage.read("count") == b"x" * 20


def test_writing_survives_the_pruning_of_its_folder(storage):
    def churn(name):
        for _ in range(30):
            assert storage.create(f"index/a/b/c/{name}")
            storage.delete(f"index/a/b/c/{name}")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(churn, "wxyz"))
    assert list(storage.keys("index")) == []


def test_keys_come_in_order_from_any_point(storage):
    keys = sorted(f"{a}/{b}/{c}" for a in "0af" for b in "19" for c in "2e")
    for key in reversed(keys):
        storage.create(f"tree/{key}")
    storage.create("tree-beside/0")
    assert list(storage.keys("tree")) == keys
    for after in [*keys, "0/5/0", "b/0/0", "f/f/f"]:
        assert list(storage.keys("tree", after)) == [key for key in keys if key > after]
    assert list(storage.keys("nothing")) == []


def test_a_large_file_goes_in_and_comes_out(storage):
    content = secrets.token_bytes(12 * 2**20)
    with storage.scratch_file() as file:
        file.write_bytes(content)
        storage.move_in("big/file", file)
    with storage.as_file("big/file") as file:
        assert file.read_bytes() == content
    assert list(storage.temporary_folder().iterdir()) == []


def test_only_old_temporary_files_expire(storage):
    old, fresh = storage.temporary_folder() / "old", storage.temporary_folder() / "fresh"
    old.touch()
    fresh.touch()
    os.utime(old, (time.time() - 100,) * 2)
    storage.tidy(50)
    assert list(storage.temporary_folder().iterdir()) == [fresh]


def test_the_check_refuses_storage_that_overwrites(storage, monkeypatch):
    monkeypatch.setattr(storage, "create", lambda key, data: storage.replace(key, data) or True)
    with pytest.raises(StorageError, match="create-only"):
        storage.check()


def test_an_unusable_folder_is_reported_without_its_path(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(StorageError, match="Not a directory") as caught:
        Store.open(tmp_path / "file" / "data")
    assert str(tmp_path) not in str(caught.value)


def test_other_schemes_are_not_taken_for_folders():
    with pytest.raises(StorageError, match="s3://"):
        open_storage("gs://bucket")


@pytest.mark.heavy
@pytest.mark.parametrize("name", ["AWS_SECRET_ACCESS_KEY", "AWS_ENDPOINT_URL"])
def test_wrong_s3_settings_are_reported_at_start(s3_dir, monkeypatch, name):
    monkeypatch.setenv(name, f"http://127.0.0.1:{free_port()}")
    with pytest.raises(StorageError, match="endpoint, bucket and keys"):
        Store.open(s3_dir)


def test_a_paused_holder_of_a_folders_lock_does_not_hang_others(tmp_path, monkeypatch):
    monkeypatch.setattr(folder, "_LOCK_SECONDS", 0.05)
    with (tmp_path / "update.lock").open("a") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        with pytest.raises(StorageError, match="lock"):
            folder.Folder(tmp_path).update("count", lambda _: b"1")
