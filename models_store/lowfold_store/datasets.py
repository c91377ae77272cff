"""Tables that are uploaded once and trained on many times."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field

from lowfold.data import Table
from lowfold_store.records import Page, now
from lowfold_store.shelf import Shelf
from lowfold_store.storage import Storage
from lowfold_store.tables import read_table, write_table


class DatasetRecord(BaseModel):
    id: str = Field(description="Give this to a job as `dataset_id`.")
    name: str | None = Field(description="The name given with the upload.")
    rows: int = Field(description="The number of rows.")
    n_columns: int = Field(description="The number of columns.")
    columns: list[dict[str, Any]] = Field(description="Each column's name and inferred type.")
    target: list[str] = Field(description="The columns that the file itself names as its target.")
    has_y: bool = Field(description="Whether its answers came apart from its columns, as `y` or `Y`.")
    created_at: datetime = Field(description="When it was stored.")
    size_bytes: int = Field(description="The room that it takes in storage.")


class Datasets:
    def __init__(self, storage: Storage, needed_by: Callable[[str], str | None]) -> None:
        self._storage, self._needed_by = storage, needed_by
        self.shelf = Shelf(storage, "datasets", "data", "data set", DatasetRecord)

    def add(self, table: Table, name: str | None = None) -> DatasetRecord:
        with self.shelf.draft() as id:
            record = DatasetRecord(
                id=id,
                name=name,
                rows=table.n_rows,
                n_columns=table.n_columns,
                columns=table.describe(),
                target=list(table.notes.target),
                has_y=table.y is not None,
                created_at=now(),
                size_bytes=write_table(self._storage, self.shelf.key(id, "table.arrow"), table),
            )
            self.shelf.write(id, record)
            self.shelf.publish(id)
        return record

    def get(self, id: str) -> DatasetRecord:
        self.shelf.require(id)
        return self.shelf.record(id)

    def load(self, id: str) -> Table:
        self.shelf.require(id)
        return read_table(self._storage, self.shelf.key(id, "table.arrow"))

    def list(self, cursor: str | None = None, limit: int = 50) -> Page[DatasetRecord]:
        return self.shelf.page(cursor, limit, self.shelf.record)

    def delete(self, id: str) -> None:
        self.shelf.delete(id, self._needed_by)
