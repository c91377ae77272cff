"""What can go wrong in the store. Messages name no path or host, so they are safe to show to a caller."""


class NotFoundError(LookupError):
    """Nothing has this ID or name."""


class ConflictError(Exception):
    """The change clashes with what is stored."""


class CorruptError(Exception):
    """A stored object is damaged, or was written by a newer lowfold."""


class StorageError(Exception):
    """The storage cannot be reached, or refuses."""


class StorageFullError(StorageError):
    """The storage has no room left."""
