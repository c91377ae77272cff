"""The errors that a caller's data or options can cause. Their messages are safe to show to that caller."""


class InputError(ValueError):
    """The data or an option is wrong. The message names the row, column or parameter, and the remedy."""


class LimitError(InputError):
    """The input is past a stated limit of size."""


class UnsupportedFormatError(InputError):
    """The input is in no format that lowfold reads."""


class InvalidModelError(ValueError):
    """Stored or imported arrays do not make up a model."""
