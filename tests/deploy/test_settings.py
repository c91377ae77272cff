import re
from pathlib import Path

import pytest
from pydantic import ValidationError

from lowfold_service.settings import Settings


def test_the_docs_name_every_setting_with_its_default():
    page = (Path(__file__).parents[2] / "docs" / "operations.md").read_text()
    rows = re.findall(r"^\| `LOWFOLD_(\w+)` \| (.+?) \|", page.partition("\n## Settings\n")[2], re.MULTILINE)
    assert {name.lower(): default.replace(",", "") for name, default in rows} == {
        name: str(field.default or "none") for name, field in Settings.model_fields.items()
    }


def test_an_address_that_is_not_for_redis_is_refused_without_being_shown():
    with pytest.raises(ValidationError, match="must start with redis://") as caught:
        Settings(redis_url=":hunter2@localhost:6379")
    assert "hunter2" not in str(caught.value)


def test_a_heartbeat_too_slow_to_keep_a_job_alive_is_refused():
    with pytest.raises(ValidationError, match="three times heartbeat_seconds"):
        Settings(heartbeat_seconds=10)
