"""Jobs, models, aliases and data sets: the operations that send no rows."""

import os
from contextlib import ExitStack
from pathlib import Path
from typing import Literal

from lowfold_service.client.flow import Document, Flow, Session, call, document, model_path, segment

_PAGE_SIZE = 500


def _items(session: Session, path: str, limit: int | None) -> Flow[list[Document]]:
    items: list[Document] = []
    cursor = None
    while limit is None or len(items) < limit:
        size = _PAGE_SIZE if limit is None else min(_PAGE_SIZE, limit - len(items))
        page = yield from document(session, "GET", path, {"limit": size, "cursor": cursor})
        items += page["items"]
        if not (cursor := page["next"]):
            break
    return items


def job(session: Session, job: str | Document) -> Flow[Document]:
    """A job as it is now."""
    return document(session, "GET", f"/jobs/{segment(job)}")


def jobs(session: Session, limit: int | None = None) -> Flow[list[Document]]:
    """Newest first."""
    return _items(session, "/jobs", limit)


def cancel(session: Session, job: str | Document) -> Flow[Document]:
    """Stop a job. One that has ended stays as it is."""
    return document(session, "POST", f"/jobs/{segment(job)}/cancel")


def model(session: Session, model: str | Document) -> Flow[Document]:
    """A model's card."""
    return document(session, "GET", model_path(model))


def models(session: Session, limit: int | None = None) -> Flow[list[Document]]:
    """Summaries, newest first."""
    return _items(session, "/models", limit)


def delete_model(session: Session, model: str | Document) -> Flow[None]:
    """Refused while an alias points to it."""
    yield from call(session, "DELETE", model_path(model), repeatable=False)


def plot(
    session: Session, model: str | Document, kind: str | None = None, format: Literal["png", "svg"] = "png"
) -> Flow[bytes]:
    """A picture of the model."""
    response = yield from call(session, "GET", f"{model_path(model)}/plot", {"kind": kind, "format": format})
    return response.content


def export(session: Session, model: str | Document, format: Literal["npz", "onnx"] = "npz") -> Flow[bytes]:
    """The whole model as npz, or its transform as ONNX."""
    response = yield from call(session, "GET", f"{model_path(model)}/export", {"format": format})
    return response.content


def import_model(session: Session, exported: bytes | str | os.PathLike[str]) -> Flow[Document]:
    """Store an exported npz under a new ID, and return its card."""
    with ExitStack() as stack:
        content = exported if isinstance(exported, bytes) else stack.enter_context(Path(exported).open("rb"))
        files = {"file": ("model.npz", content)}
        return (yield from document(session, "POST", "/models/import", repeatable=False, files=files))


def aliases(session: Session, limit: int | None = None) -> Flow[list[Document]]:
    """In order of name."""
    return _items(session, "/aliases", limit)


def set_alias(session: Session, name: str, target: str | Document, *, force: bool = False) -> Flow[Document]:
    """Point `name` at a model, or at the model behind another alias."""
    card = yield from model(session, target)
    body = {"model_id": card["id"], "force": force}
    return (yield from document(session, "PUT", f"/aliases/{segment(name)}", json=body))


def delete_alias(session: Session, name: str) -> Flow[None]:
    """The model stays."""
    yield from call(session, "DELETE", f"/aliases/{segment(name)}", repeatable=False)


def dataset(session: Session, dataset: str | Document) -> Flow[Document]:
    """A data set's size and columns."""
    return document(session, "GET", f"/datasets/{segment(dataset)}")


def datasets(session: Session, limit: int | None = None) -> Flow[list[Document]]:
    """Newest first."""
    return _items(session, "/datasets", limit)


def delete_dataset(session: Session, dataset: str | Document) -> Flow[None]:
    """Refused while a job needs it."""
    yield from call(session, "DELETE", f"/datasets/{segment(dataset)}", repeatable=False)


def algorithms(session: Session) -> Flow[list[Document]]:
    """Each algorithm, with the JSON Schema of its parameters."""
    return (yield from document(session, "GET", "/algorithms"))["items"]


def ready(session: Session) -> Flow[Document]:
    """The server's readiness and the state of its queue."""
    return document(session, "GET", "/health/ready")
