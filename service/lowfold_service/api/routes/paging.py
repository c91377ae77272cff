"""The query parameters of a list."""

from typing import Annotated

from fastapi import Query

PAGE_SIZE = 50
Cursor = Annotated[str | None, Query(description="The `next` of the page before.")]
Limit = Annotated[int, Query(ge=1, le=500, description="Items on the page.")]
