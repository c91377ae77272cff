"""From a table of cells to a float matrix and class indices. Training and serving share every step."""

from lowfold.data.labelling import Labelled, label
from lowfold.data.options import ColumnOptions
from lowfold.data.schema import Encoded, Schema
from lowfold.data.table import Table
from lowfold.data.target import Target, TargetValues

__all__ = ["ColumnOptions", "Encoded", "Labelled", "Schema", "Table", "Target", "TargetValues", "label"]
