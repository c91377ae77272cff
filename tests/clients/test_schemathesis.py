"""Generated requests find no 500 and no answer that departs from the OpenAPI document."""

import subprocess

import pytest

pytestmark = pytest.mark.heavy

CHECKS = (
    "not_a_server_error,status_code_conformance,content_type_conformance,"
    "response_headers_conformance,response_schema_conformance,ignored_auth"
)


@pytest.mark.parametrize("model", [None, "mmi", "lift"])
def test_generated_requests(stocked, client_bin, tmp_path, model):
    """With a model's name fixed, the requests get past the 404."""
    command = [client_bin / "schemathesis", "run", f"{stocked.url}/openapi.json", "--checks", CHECKS]
    command += ["--header", "Authorization: Bearer full", "--seed", "1", "--max-examples", "25"]
    command += [
        "--phases",
        "examples,coverage,fuzzing",
        "--suppress-health-check",
        "all",
        "--request-timeout",
        "60",
    ]
    if model:
        (tmp_path / "schemathesis.toml").write_text(f'[parameters]\n"path.model" = "{model}"\n')
        command += ["--include-path-regex", r"\{model\}"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=900)
    assert result.returncode == 0, result.stdout[-8000:] + result.stderr
