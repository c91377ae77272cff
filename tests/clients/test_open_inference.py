"""The real Triton and KServe clients, against a real server."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest

from tests import samples

pytestmark = pytest.mark.heavy


@pytest.mark.parametrize("script", ["call_triton.py", "call_kserve.py"])
def test_a_client_gets_the_answers_of_the_plain_routes(stocked, client_bin, script):
    rows = samples.single_label(6, seed=1)[0].tolist()
    for model in "mmi", "lift":
        command = [client_bin / "python", Path(__file__).with_name(script), stocked.url, "predict", model]
        result = subprocess.run([*command, json.dumps(rows)], capture_output=True, text=True, timeout=120)
        assert result.returncode == 0, result.stderr
        expected = stocked.http.post(f"/models/{model}/predict", json={"X": rows}).json()
        expected |= stocked.http.post(f"/models/{model}/transform", json={"X": rows}).json()
        binary, plain = map(json.loads, result.stdout.splitlines())
        for outputs in binary, plain:
            np.testing.assert_allclose(outputs["features"], expected["features"], rtol=1e-6)
            np.testing.assert_allclose(outputs["probabilities"], expected["probabilities"], rtol=1e-6)
            labels = outputs["labels"] if model == "mmi" else list(map(json.loads, outputs["labels"]))
            assert labels == expected["labels"]
        refusal = stocked.http.post(f"/models/{model}/predict", json={"X": [row[:2] for row in rows]}).json()
        assert refusal["detail"][:30] in result.stderr
