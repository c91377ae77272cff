"""The dashboard and the API reference. They are plain files, and get their data from the API."""

from fastapi import APIRouter, HTTPException, Response

from lowfold_service import web

router = APIRouter(include_in_schema=False)


@router.api_route("/", methods=["GET", "HEAD"])
def dashboard() -> Response:
    return static_file("dashboard.html")


@router.api_route("/docs", methods=["GET", "HEAD"])
def reference() -> Response:
    return static_file("reference.html")


@router.api_route("/static/{name:path}", methods=["GET", "HEAD"])
def static_file(name: str) -> Response:
    if (file := web.files().get(name)) is None:
        raise HTTPException(404)
    return Response(file.content, headers=file.headers)
