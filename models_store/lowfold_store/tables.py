"""Tables in storage, as uncompressed Arrow IPC files that are read by memory map."""

import pyarrow as pa

from lowfold.data import Table
from lowfold_store.errors import CorruptError
from lowfold_store.storage import Storage


def write_table(storage: Storage, key: str, table: Table) -> int:
    """Return the size in bytes."""
    arrow = table.to_arrow()
    with storage.scratch_file() as file:
        with pa.OSFile(str(file), "wb") as sink, pa.ipc.new_file(sink, arrow.schema) as writer:
            writer.write_table(arrow)
        size = file.stat().st_size
        storage.move_in(key, file)
    return size


def read_table(storage: Storage, key: str) -> Table:
    damaged = CorruptError("The stored data is missing or damaged. Send it again.")
    if not storage.exists(key):
        raise damaged
    with storage.as_file(key) as file, pa.memory_map(str(file)) as source:
        try:
            arrow = pa.ipc.open_file(source).read_all()
        except (pa.ArrowInvalid, OSError) as error:
            raise damaged from error
    return Table.from_arrow(arrow)
