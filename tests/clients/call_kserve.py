"""Runs in the clients' environment. Arguments: URL, key, model, rows as JSON. Prints each call's outputs."""

import asyncio
import json
import sys

import httpx
import numpy as np
from kserve import InferenceRESTClient, InferInput, InferRequest, RESTConfig

url, key, model, rows = sys.argv[1:]
X = np.array(json.loads(rows))
headers = {"Authorization": f"Bearer {key}"}


async def infer(client, values, binary):
    tensor = InferInput("X", list(values.shape), "FP64")
    tensor.set_data_from_numpy(values, binary_data=binary)
    result = await client.infer(url, InferRequest(model, [tensor]), model_name=model, headers=dict(headers))
    return {output.name: output.as_numpy().tolist() for output in result.outputs}


async def main():
    client = InferenceRESTClient(RESTConfig(protocol="v2"))
    assert await client.is_server_live(url)
    assert await client.is_server_ready(url)
    assert await client.is_model_ready(url, model, headers=headers)
    for binary in True, False:
        print(json.dumps(await infer(client, X, binary), default=bytes.decode))
    try:
        await infer(client, X[:, :2], False)
    except httpx.HTTPStatusError as error:
        print(error, file=sys.stderr)
    await client.close()


asyncio.run(main())
