"""From bytes to a table: one reader for each format, shared by training and serving."""

from lowfold_service.readers.formats import MEDIA_TYPES
from lowfold_service.readers.json_matrix import json_numbers
from lowfold_service.readers.reading import read_job, read_rows, read_table
from lowfold_service.readers.source import Source

__all__ = ["MEDIA_TYPES", "Source", "json_numbers", "read_job", "read_rows", "read_table"]
