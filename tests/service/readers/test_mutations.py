"""No mutated file raises anything but InputError, which the API answers with a 4xx."""

import json
import random
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pytest

from lowfold.errors import InputError
from lowfold.limits import Limits
from lowfold_service.readers import Source, read_job, read_rows, read_table
from lowfold_service.readers.parquet_footer import declared_values
from tests.service.readers import support
from tests.service.readers.support import NAMED_FORMATS, fit, mixed_table, saved

LIMITS = Limits(max_unpacked_bytes=2**24, max_inference_bytes=2**24, max_sparse_columns=10_000)
TOKENS = [
    *(bytes([byte]) for byte in b"\"',;\t\n\r {}[]:?%#\\.-0\0\xff\xc3"),
    *b"null true NaN 1e999 1e-400 1e200 99999999999999999999 -1 [] {} [[1]] \\ud800 \xff\xff\xff\x7f".split(),
]
X = np.random.default_rng(0).normal(size=(8, 3)).round(2) * (np.arange(24).reshape(8, 3) % 4 > 0)
Y = np.arange(16).reshape(8, 2) % 3 % 2
TAGS = [["a", "b"], [], ["b"], None] * 2
LISTS = pa.table({"v": X.tolist(), "w": TAGS, "t": TAGS})


def _json(**parts):
    return json.dumps(parts).encode()


# For each, a file and how to train on it.
SEEDS = {name: (write(mixed_table(0, 8)), {"target": "class"}) for name, write in NAMED_FORMATS.items()} | {
    "matrix": (_json(X=X.tolist(), y=Y[:, 0].tolist()), {}),
    "tags": (_json(X=X.tolist(), y=TAGS), {"multilabel": True}),
    "sparse json": (
        _json(X=support.sparse_json(X), Y=Y.tolist(), label_names=["a", "b"]),
        {"multilabel": True},
    ),
    "jsonl": ("\n".join(map(json.dumps, LISTS.to_pylist())).encode(), {"multilabel": True, "target": "t"}),
    "npy": (saved(np.save, np.column_stack([X, Y])), {"target": "x4"}),
    "npz": (saved(np.savez, X=X, y=Y[:, 0].astype(str), columns=["a", "b", "c"]), {}),
    "svmlight": (support.svmlight(X, [[1, 2], [], [3], [1]] * 2), {"multilabel": True}),
    "csv of numbers": (saved(np.savetxt, np.column_stack([X, Y]), "%g", ","), {"target": "x4"}),
    "csv of tags": (b"a,t\n1,x|y\n2,\n3,y\n", {"multilabel": True, "target": "t", "label_separator": "|"}),
    "parquet lists": (support.parquet(LISTS, compression="none"), {"multilabel": True, "target": "t"}),
    "arrow lists": (support.arrow(LISTS), {"multilabel": True, "target": "t"}),
}


def mutate(body, chance):
    data = bytearray(body)
    for _ in range(chance.choice([1, 1, 2, 4])):
        at, other = chance.randrange(len(data) + 1), chance.randrange(len(data) + 1)
        span, token = chance.choice([0, 1, 2, 8, 60]), chance.choice(TOKENS)
        match chance.randrange(5):
            case 0:
                data[at : at + 1] = chance.randbytes(1)
            case 1:
                data[at : at + len(token)] = token
            case 2:
                data[at : at + span] = token
            case 3:
                data[at:at] = data[other : other + span]
            case 4:
                del data[at : at + span or None]
    return bytes(data)


def exercise(body, fitted, options):
    with suppress(InputError):
        assert np.isfinite(fit(body, limits=LIMITS, **options).X).all()
    with suppress(InputError):
        assert np.isfinite(fitted.serve(body, LIMITS, "impute")).all()
    with suppress(InputError):
        fitted.target.read(read_rows(Source(body), fitted.schema, LIMITS, fitted.target))
    with suppress(InputError):
        read_job(Source(body), LIMITS)


@pytest.mark.parametrize("name", SEEDS)
def test_mutated_files(name):
    body, options = SEEDS[name]
    fitted, chance = fit(body, **options), random.Random(name)
    for _ in range(10):
        exercise(mutate(body, chance), fitted, options)


ODD_COLUMNS = [
    *(
        pa.array(cells)
        for cells in ([0, 1], [0.0, 1.0, None], [1.5, np.nan], [np.inf, 1], [-(2**63), 2**63 - 1])
    ),
    *(pa.array(cells) for cells in (["a", "b", ""], ["NA", "?"], ["yes", None], ["1", "x|y"], [True, None])),
    *(
        pa.array(cells)
        for cells in ([[1, 2], None], [[1.0, None]], [["a", None], []], [[True]], [[]], [[[1]]])
    ),
    *(pa.array(cells) for cells in ([b"a"], [{"a": 1}], [None], [["a"], ["b", "a"]], [[np.nan], [0.5]])),
    *(pa.array([1, 2], of) for of in (pa.uint8(), pa.date32(), pa.duration("s"), pa.decimal128(5, 2))),
    *(pa.array(cells).dictionary_encode() for cells in ([1, 2], [0.5, np.nan], ["a", None], [True, False])),
    *(
        pa.array([None, None], of)
        for of in (pa.string(), pa.float64(), pa.list_(pa.string()), pa.list_(pa.int8()))
    ),
    pa.array([["a"], []], pa.list_(pa.string_view())),
    pa.array([["a"], ["b"]], pa.list_(pa.string(), 1)),
    pa.array([[]], pa.list_(pa.float32(), 0)),
    pa.array(["a", "B"], pa.large_string()),
]


def odd_table(chance):
    rows = chance.choice([1, 2, 12])
    columns = chance.choices(ODD_COLUMNS, k=2)
    columns += chance.choices(chance.choice([ODD_COLUMNS, ODD_COLUMNS[:2]]))
    return pa.table([pa.concat_arrays([column] * rows)[:rows] for column in columns], names=list("aby"))


def exercise_odd_table(chance):
    choices = {"target": ["y", "y", "[by]"], "categorical": [[], "a", "*"], "group": [None, None, "b"]}
    choices |= {"label_separator": [None, None, "|"], "multilabel": [False, True]}
    options = {name: chance.choice(values) for name, values in choices.items()}
    table, other = odd_table(chance), odd_table(chance)
    with suppress(InputError):
        fitted = fit(support.arrow(table, rows=5), **options)
        json.dumps([fitted.schema.describe(), fitted.report, fitted.target.classes], allow_nan=False)
        for sent in (table, other):
            for body in (support.arrow(sent), json.dumps(sent.to_pylist(), default=str).encode()):
                exercise(body, fitted, options)


def test_columns_of_any_type_in_any_role():
    chance = random.Random(0)
    for _ in range(120):
        exercise_odd_table(chance)


def test_no_byte_of_a_parquet_footer_ends_the_process():
    body = support.parquet(pa.table({"a": [[0.5]], "b": ["x"]}), store_schema=False)
    footer = len(body) - 8 - int.from_bytes(body[-8:-4], "little")
    assert declared_values(body[footer:-8]) == 2
    refused = 0
    for at in range(footer, len(body)):
        for change in (2, 16):
            try:
                read_table(Source(body[:at] + bytes([body[at] ^ change]) + body[at + 1 :]), LIMITS)
            except InputError:
                refused += 1
    assert refused > 100


def test_mutated_files_over_http(http, mmi_model):
    chance, statuses = random.Random(0), set()
    for body, _ in SEEDS.values():
        for path in ("/datasets", "/jobs", f"/models/{mmi_model}/predict", f"/models/{mmi_model}/evaluate"):
            answer = http.post(path, content=mutate(body, chance))
            statuses.add(answer.status_code)
            if answer.status_code == 201:
                http.delete(answer.headers["Location"])
    assert {201, 422} <= statuses <= {200, 201, 413, 415, 422}
