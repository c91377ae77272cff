"""The Python client of the HTTP API. It imports neither scikit-learn nor numba."""

from lowfold_service.client.clients import AsyncClient, Client
from lowfold_service.client.errors import (
    AccessError,
    BusyError,
    ConflictError,
    InvalidInputError,
    JobFailedError,
    LowfoldError,
    NotFoundError,
    ServerError,
    TooLargeError,
    UnreachableError,
    WaitTimeoutError,
)
from lowfold_service.client.inference import Features, Predictions, Written

__all__ = [
    "AccessError",
    "AsyncClient",
    "BusyError",
    "Client",
    "ConflictError",
    "Features",
    "InvalidInputError",
    "JobFailedError",
    "LowfoldError",
    "NotFoundError",
    "Predictions",
    "ServerError",
    "TooLargeError",
    "UnreachableError",
    "WaitTimeoutError",
    "Written",
]
