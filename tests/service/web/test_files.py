import posixpath
import re

import pytest

from lowfold_service import web

NO_KEY = {"Authorization": "none"}
REFERENCE = re.compile(r'(?:src=|href=|from )"([^"]+)"')


def test_the_pages_load_every_file_and_nothing_from_elsewhere(http):
    seen, waiting = set(), ["/", "/docs"]
    while waiting:
        seen.add(path := waiting.pop())
        response = http.get(path, headers=NO_KEY)
        assert response.status_code == 200, path
        for address in REFERENCE.findall(response.text):
            assert not re.match(r"/|\w+:", address), "It must be relative, to work under a prefix."
            found = posixpath.normpath(posixpath.join(posixpath.dirname(path), address))
            waiting += {found} - seen
    assert {f"/static/{name}" for name in web.files() if not name.endswith(".html")} <= seen


@pytest.mark.parametrize("path", ["/", "/docs", "/?utm_source=chat"])
def test_pages_are_public_and_carry_a_strict_policy(http, path):
    headers = http.head(path, headers=NO_KEY).headers
    policy = headers["content-security-policy"]
    assert headers["content-type"] == "text/html; charset=utf-8"
    assert {"default-src 'none'", "frame-ancestors 'none'", "trusted-types 'none'"} <= set(policy.split("; "))
    assert "unsafe" not in policy


@pytest.mark.parametrize("name", ["absent.js", "%2e%2e/__init__.py", "common", "%00"])
def test_only_the_pages_files_are_served(http, name):
    response = http.get(f"/static/{name}", headers=NO_KEY)
    assert (response.status_code, response.json()["status"]) == (404, 404)
