"""Finding columns by name, and quoting users' text in messages."""

import unicodedata
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import islice

from lowfold.errors import InputError

_QUOTED_LENGTH = 60
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f"))


def quote(value: object) -> str:
    """A name or a cell, cut short."""
    text = repr(value[: _QUOTED_LENGTH + 1] if isinstance(value, str) else value)
    return text if len(text) <= _QUOTED_LENGTH else f"{text[:_QUOTED_LENGTH]}..."


def listing(values: Iterable[object], most: int = 5) -> str:
    first = list(islice(values, most + 1))
    return ", ".join(map(quote, first[:most])) + (", ..." if len(first) > most else "")


def cell_error(row: int, column: str, problem: str) -> InputError:
    """`row` is an index. Messages count rows of data from 1."""
    return InputError(f"Row {row + 1}, column {quote(column)}: {problem}")


def default_names(count: int) -> list[str]:
    return [f"x{i}" for i in range(count)]


def fold(name: str) -> str:
    """A name without its letter case, Unicode form, spacing and invisible characters."""
    return " ".join(unicodedata.normalize("NFKC", name).translate(_INVISIBLE).split()).casefold()


class NameIndex:
    """The positions of columns. An exact name outranks one in another letter case."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = names
        self._exact = {name: i for i, name in enumerate(names)}

    @cached_property
    def _folded(self) -> dict[str, list[int]]:
        folded: dict[str, list[int]] = {}
        for i, name in enumerate(self.names):
            folded.setdefault(fold(name), []).append(i)
        return folded

    def find(self, name: str) -> int | None:
        if name in self._exact:
            return self._exact[name]
        found = self._folded.get(fold(name), [])
        if len(found) > 1:
            rivals = listing(self.names[i] for i in found)
            raise InputError(f"The column {quote(name)} could be any of {rivals}. Spell it exactly.")
        return found[0] if found else None

    def match(self, patterns: Iterable[str], option: str) -> list[int]:
        """Every column that the names and globs stand for, in the table's order."""
        return sorted({i for pattern in set(patterns) for i in self._match(pattern, option)})

    def _match(self, pattern: str, option: str) -> list[int]:
        if (position := self.find(pattern)) is not None:
            return [position]
        found = [i for i, name in enumerate(self.names) if fnmatchcase(name, pattern)]
        glob = fold(pattern)
        found = found or [i for name, same in self._folded.items() if fnmatchcase(name, glob) for i in same]
        if not found:
            raise InputError(
                f"`{option}` has {quote(pattern)}, which matches no column. "
                f"The columns are {listing(self.names, 10)}; the last is {quote(self.names[-1])}."
            )
        return found
