"""Reading one column as numbers, truth values, codes or lists. Text is judged once per distinct value."""

import re
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from lowfold.arrays import Array
from lowfold.data import spelling
from lowfold.data.names import cell_error, quote
from lowfold.data.notes import Notes
from lowfold.errors import InputError

# Arrow makes a matrix of floats from any mix of these.
TENSOR_TYPES = frozenset(of.id for of in (pa.float64(), pa.float32(), pa.int64()))
_FRACTION = re.compile(r"-?[0-9]+\.[0-9]+")
_FEW_VALUES = 20  # So few distinct phrases, amounts or codes are categories.


class Distinct(NamedTuple):
    values: pa.Array
    codes: Array  # per row, an index into `values`, or -1 for a gap

    @property
    def counts(self) -> Array:
        return np.bincount(self.codes + 1, minlength=len(self.values) + 1)[1:]

    def spread(self, per_value: Any, gap: Any) -> Array:
        """Turn a result for each distinct value into one for each row."""
        return np.append(per_value, gap)[self.codes]

    def without(self, gaps: Array) -> "Distinct":
        codes = self.spread(np.where(gaps, -1, np.cumsum(~gaps) - 1), -1)
        return Distinct(self.values.filter(~gaps), codes)

    def first(self, chosen: Array) -> tuple[int, Any]:
        """The first row whose value is among those chosen, and that value."""
        row = int(self.spread(chosen, False).argmax())
        return row, self.values[self.codes[row]].as_py()


def is_list(of: pa.DataType) -> bool:
    return types.is_list(of) or types.is_large_list(of) or types.is_fixed_size_list(of)


def storage(of: pa.DataType) -> str:
    """What an Arrow type holds: number, boolean, string, list, date, empty or unsupported."""
    if types.is_floating(of) or types.is_integer(of) or types.is_decimal(of):
        return "number"
    if types.is_dictionary(of):
        return "unsupported" if types.is_nested(of.value_type) else storage(of.value_type)
    if types.is_string(of) or types.is_large_string(of):
        return "string"
    if is_list(of):
        return "list" if storage(of.value_type) in ("number", "boolean", "string", "empty") else "unsupported"
    if types.is_temporal(of):
        return "date"
    return "boolean" if types.is_boolean(of) else "empty" if types.is_null(of) else "unsupported"


def distinct(column: pa.ChunkedArray, name: str) -> Distinct:
    """The values that occur. NaN and the empty string are gaps."""
    held = storage(column.type)
    if held == "empty" or not len(column):
        return Distinct(pa.array([], pa.string()), np.full(len(column), -1))
    if held not in ("number", "boolean", "string"):
        raise InputError(f"The column {quote(name)} holds {quote(str(column.type))}; expected single values.")
    if types.is_dictionary(column.type):
        encoded = column.cast(pa.dictionary(pa.int32(), column.type.value_type)).combine_chunks()
        inner = distinct(pa.chunked_array([encoded.dictionary]), name)
        found = Distinct(inner.values, np.append(inner.codes, -1)[encoded.indices.fill_null(-1).to_numpy()])
        return found.without(found.counts == 0)
    if held == "number" and not types.is_integer(column.type):
        column = pc.add(column.cast(pa.float64()), 0.0)  # -0.0 becomes 0.0
    encoded = column.dictionary_encode().combine_chunks()
    found = Distinct(encoded.dictionary, encoded.indices.fill_null(-1).to_numpy().astype(np.int64))
    if held == "string":
        return found.without(spelling.among(found.values, ("",)))
    return found.without(found.values.is_null(nan_is_null=True).to_numpy(zero_copy_only=False))


def numbers(column: pa.ChunkedArray, name: str, notes: Notes) -> pa.ChunkedArray:
    """The column as float64, with null or NaN for gaps."""
    of = column.type
    if of == pa.float64():
        return column
    if storage(of) in ("number", "empty"):
        plain = column.cast(of.value_type) if types.is_dictionary(of) else column
        return plain.cast(pa.float64(), safe=False)
    if storage(of) == "list":
        raise cell_error(max(0, pc.index(column.is_valid(), True).as_py()), name, "a list is not a number.")
    if notes.text and notes.style.decimal == "." and types.is_string(of):
        with suppress(pa.ArrowInvalid):
            return column.cast(pa.float64())
    found = distinct(column, name)
    parsed = np.full(len(found.values), np.nan)
    if notes.text and storage(of) == "string":
        found = found.without(spelling.among(found.values, spelling.NUMBER_GAPS))
        parsed = spelling.parse_numbers(found.values, notes.style.decimal)
    if (stray := np.isnan(parsed)).any():
        row, value = found.first(stray)
        raise cell_error(row, name, _why_no_number(value, notes))
    return pa.chunked_array([found.spread(parsed, np.nan)])


def plain_fractions(column: pa.ChunkedArray, notes: Notes) -> pa.ChunkedArray | None:
    """The numbers, if it is text such as 1.5 throughout. `text_kind` would agree, but far more slowly."""
    if not (notes.text and notes.style.decimal == "." and types.is_string(column.type) and len(column)):
        return None
    if _FRACTION.fullmatch(column[0].as_py() or ""):
        with suppress(pa.ArrowInvalid):
            parsed = column.cast(pa.float64())
            return parsed if pc.all(pc.is_finite(parsed)).as_py() else None
    return None


def _why_no_number(value: Any, notes: Notes) -> str:
    readable = [m for m in ".," if np.isfinite(spelling.parse_numbers(pa.array([str(value)]), m)[0])]
    if readable and not notes.text and isinstance(value, str):
        return f"{quote(value)} is text, not a number. Send it unquoted, or train with it in `categorical`."
    if len(readable) == 2:
        return (
            f"the mark in {quote(value)} may be for decimals or thousands. "
            f"Write it as {value[:20]}0 or without the mark."
        )
    if readable and notes.style.decimal:
        return (
            f"{quote(value)} is not a number with {notes.style.decimal!r} as the decimal mark. Use that mark."
        )
    return (
        f"{quote(value)} is not a number. Correct or empty the cell, "
        "or train with the column in `categorical` or `ignore`."
    )


def truths(column: pa.ChunkedArray, name: str, notes: Notes) -> Array:
    """1.0 and 0.0 for 1 and 0, true and false, or yes and no. NaN for gaps."""
    found = distinct(column, name)
    if storage(column.type) == "string":
        found = found.without(spelling.among(found.values, spelling.NUMBER_GAPS))
        parsed = spelling.parse_numbers(found.values, notes.style.decimal)
        words = pc.utf8_lower(found.values)
        for truth in (False, True):
            spelt = tuple(word for word, meant in spelling.LABEL_TRUTH.items() if meant is truth)
            parsed[spelling.among(words, spelt)] = truth
    else:
        parsed = found.values.to_numpy(zero_copy_only=False).astype(np.float64)
    if (stray := (parsed != 0) & (parsed != 1)).any():
        row, value = found.first(stray)
        raise cell_error(row, name, f"{quote(value)} is none of 0, 1, true, false, yes and no.")
    return found.spread(parsed, np.nan)


def items(column: pa.ChunkedArray) -> tuple[pa.ChunkedArray, Array]:
    """The items of a column of lists, and each row's count of them, which is -1 for a gap."""
    return pc.list_flatten(column), pc.list_value_length(column).fill_null(-1).to_numpy()


def owners(lengths: Array) -> Array:
    """The row of each item."""
    return np.repeat(np.arange(len(lengths)), np.maximum(lengths, 0))


def without_gap_words(found: Distinct, notes: Notes) -> Distinct:
    """Among categories in text, NA is a gap, unless the others are codes like it, such as EU."""
    if not notes.text or storage(found.values.type) != "string":
        return found
    gaps = spelling.among(found.values, spelling.GAPS)
    if not gaps.all() and spelling.matches(found.values, "^[A-Z]{2,}$")[~gaps].all():
        gaps &= ~spelling.among(found.values, ("NA",))
    return found.without(gaps)


def are_truths(text: pa.Array) -> bool:
    return bool(spelling.among(pc.utf8_lower(text), tuple(spelling.TRUTH)).all())


def _are_padded(numbers: pa.Array) -> bool:
    """007 is a code, unless it is an oddity among many numbers of various lengths."""
    alike = len(numbers) <= _FEW_VALUES or len(pc.binary_length(numbers).unique()) == 1
    return bool(alike and spelling.matches(numbers, spelling.PADDED).any())


def _share_a_unit(text: pa.Array) -> bool:
    """12kg and 73kg do; the seats 12A and 7C do not."""
    units = pc.struct_field(pc.extract_regex(text, spelling.WHOLE_WITH_UNIT), "unit").drop_null()
    return len(units) > 0.9 * len(text) and len(units.unique()) == 1


def text_kind(found: Distinct, notes: Notes) -> str:
    """What strings hold: number, boolean, date, text, category or empty. The majority of rows decides."""
    found = found.without(spelling.among(found.values, spelling.NUMBER_GAPS if notes.text else ()))
    values, counts = found.values, found.counts
    if not len(values):
        return "empty"

    def share(pattern: str) -> float:
        return counts[spelling.matches(values, pattern)].sum() / counts.sum()

    if share(spelling.DATE) > 0.5:
        return "date"
    numeric = spelling.matches(values, spelling.NUMBER_LIKE)
    # One word, such as "unknown", may fill most rows of a column of numbers.
    if counts[numeric].sum() >= counts.sum() / 2 or numeric.mean() > 0.9:
        codes = not notes.text or _are_padded(values.filter(numeric))
        # Many small whole numbers in quotes may be amounts, unless they all differ, as IDs do.
        amounts = _FEW_VALUES < len(values) < 0.9 * counts.sum() and share(spelling.SMALL_WHOLE) == 1
        return "category" if codes and not amounts and not share(r"^[-+]?\d*[.,]\d+$") else "number"
    if are_truths(values):
        return "boolean"
    if len(values) > _FEW_VALUES and (share(spelling.WITH_UNIT) > 0.5 or _share_a_unit(values)):
        return "number"
    varied = len(values) > max(_FEW_VALUES, counts.sum() / 2)
    if (varied and share(r"\s|^\[") > 0.5) or (
        len(values) > 0.9 * counts.sum() and share(r"(\S+\s+){4}") > 0.5
    ):
        return "text"
    return "category"


def describe(column: pa.ChunkedArray, name: str, notes: Notes) -> tuple[str, int]:
    """The column's type and its number of gaps."""
    kind = storage(column.type)
    if name in notes.faults:
        return "unsupported", 0
    if kind == "list":
        return "tags" if storage(column.type.value_type) == "string" else "embedding", column.null_count
    if kind != "string":
        return kind, pc.sum(column.is_null(nan_is_null=True), min_count=0).as_py()
    found = distinct(column, name)
    kind = "category" if name in notes.categorical else text_kind(found, notes)
    if kind in ("number", "boolean", "empty") and notes.text:
        found = found.without(spelling.among(found.values, spelling.NUMBER_GAPS))
    return kind, int((without_gap_words(found, notes).codes < 0).sum())
