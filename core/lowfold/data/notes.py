"""What a source says about its table, besides the cells."""

from msgspec import Struct

from lowfold.algorithm import Label


class Style(Struct, frozen=True, forbid_unknown_fields=True):
    """How training data was written. It is stored with the model, so that serving need not guess."""

    delimiter: str | None = None
    decimal: str | None = None  # "." or ","; None if the text does not tell
    thousands: bool = False  # whether the other of the two marks thousands
    index_base: int | None = None  # of svmlight columns
    # Of a table without names: its width, and which of its columns were the target.
    width: int | None = None
    target_positions: tuple[int, ...] = ()


class Notes(Struct, frozen=True):
    named: bool = True  # False if columns are known by position alone
    text: bool = False  # True if cells have no types, so that "1.5" is a number and "?" is a gap
    style: Style = Style()
    blank_rows: tuple[int, ...] = ()  # of a request: rows of separators alone, which may be gaps or padding
    categorical: tuple[str, ...] = ()
    target: tuple[str, ...] = ()
    # Faults are raised only when the column, or the declared target, is used.
    target_fault: str | None = None
    faults: dict[str, str] = {}
    # If a 0/1 matrix was given, `y` lists positions in it.
    label_count: int | None = None
    label_names: tuple[Label, ...] | None = None


NAMED = Notes()
UNNAMED = Notes(named=False)
