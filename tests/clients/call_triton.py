"""Runs in the clients' environment. Arguments: URL, key, model, rows as JSON. Prints each call's outputs."""

import json
import sys

import numpy as np
import tritonclient.http as triton

url, key, model, rows = sys.argv[1:]
X = np.array(json.loads(rows))
headers = {"Authorization": f"Bearer {key}"}
client = triton.InferenceServerClient(url.removeprefix("http://"))
assert client.is_server_live()
assert client.is_server_ready()
assert client.is_model_ready(model, headers=headers)
assert not client.is_model_ready("absent", headers=headers)
assert "binary_tensor_data" in client.get_server_metadata(headers)["extensions"]
names = [output["name"] for output in client.get_model_metadata(model, headers=headers)["outputs"]]


def infer(values, binary):
    tensor = triton.InferInput("X", values.shape, "FP64").set_data_from_numpy(values, binary_data=binary)
    outputs = None if binary else [triton.InferRequestedOutput(name, binary_data=False) for name in names]
    result = client.infer(model, [tensor], outputs=outputs, headers=dict(headers))  # It edits them.
    return {name: result.as_numpy(name).tolist() for name in names}


for binary in True, False:
    print(json.dumps(infer(X, binary), default=bytes.decode))

try:
    infer(X[:, :2], True)
except triton.InferenceServerException as error:
    print(error.message(), file=sys.stderr)
