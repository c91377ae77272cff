"""A file that goes in pieces gives what it gives in one request."""

import csv
import gzip
import io
import json
import os

import httpx
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

from lowfold_service.client import InvalidInputError, TooLargeError, text_files
from tests import samples
from tests.service.client.crops import crops

ROWS = 1100
SMALL = 12_000
COLUMNS = ["red", "green", "blue", "soil"]


def text(frame, **options):
    return frame.to_csv(index=False, **options)


def arff(frame):
    header = "% A comment\n@relation crops\n" + "".join(f"@attribute {name} real\n" for name in COLUMNS[:3])
    return f"{header}@attribute soil {{clay,sand}}\n@DATA\n" + text(frame[COLUMNS], header=False, na_rep="?")


def arrow_stream(frame):
    table, file = pa.Table.from_pandas(frame), io.BytesIO()
    with pa.ipc.new_stream(file, table.schema) as writer:
        writer.write_table(table, 50)
    return file.getvalue()


def feather(frame):
    frame.to_feather(file := io.BytesIO())
    return file.getvalue()


FILES = {
    "quoted.csv": lambda f: text(f).encode(),
    "stray-quotes.tsv": lambda f: text(f.assign(remark='5" gap'), sep="\t", quoting=csv.QUOTE_NONE).encode(),
    "german.csv": lambda f: ("Ernte für 2026\r\n\r\n" + text(f, sep=";", decimal=",")).encode("cp1252"),
    "utf16.txt": lambda f: text(f, sep="\t", lineterminator="\r\n").encode("utf-16"),
    "old-mac.csv": lambda f: text(f[COLUMNS], lineterminator="\r").encode(),
    "gaps-between.csv": lambda f: text(f[COLUMNS], lineterminator="\n\n").encode() + b"\n" * SMALL,
    "no-header.csv": lambda f: text(f[COLUMNS], header=False).rstrip().encode(),
    "packed.csv.gz": lambda f: gzip.compress(text(f).encode(), 0),
    "rows.arff": lambda f: arff(f).encode(),
    "rows.jsonl": lambda f: f.to_json(orient="records", lines=True).encode(),
    "records.json": lambda f: f.to_json(orient="records").encode(),
    "rows.json": lambda f: (
        f'{{"columns": {json.dumps(list(f))}, "X": {f.to_json(orient="values")}}}'.encode()
    ),
    "rows.parquet": lambda f: f.to_parquet(row_group_size=400),
    "rows.arrows": arrow_stream,
    "rows.feather": feather,
}


def same_in_pieces(connect, model, path):
    whole, pieces = connect(), connect(request_bytes=SMALL)
    expected, answer = whole.predict(model, path), pieces.predict(model, path)
    assert (len(whole.sent), len(expected.labels)) == (1, ROWS)
    assert len(pieces.sent) > 2
    assert answer.labels == expected.labels
    assert_allclose(answer.probabilities, expected.probabilities, atol=1e-9)


def failure(client, model, rows):
    with pytest.raises(InvalidInputError) as caught:
        client.predict(model, rows)
    return caught.value.detail


@pytest.mark.parametrize("name", FILES)
def test_tables(name, connect, crop_model, tmp_path):
    path, frame = tmp_path / name, crops(ROWS, seed=1)
    path.write_bytes(FILES[name](frame))
    same_in_pieces(connect, crop_model, path)

    frame.loc[1076, "green"] = np.nan
    path.write_bytes(FILES[name](frame))
    detail = failure(connect(request_bytes=SMALL), crop_model, path)
    assert detail == failure(connect(), crop_model, path)
    assert detail.startswith("Row 1077, column 'green'")


@pytest.mark.parametrize(
    "save",
    [
        np.save,
        lambda file, X: np.save(file, np.asfortranarray(X)),
        lambda file, X: np.savez(file, X=X[:, ::-1], columns=[f"x{i}" for i in range(5)][::-1]),
        lambda file, X: sparse.save_npz(file, sparse.csr_array(X)),
    ],
)
def test_matrices(save, connect, mmi_model, tmp_path):
    with (tmp_path / "rows").open("wb") as file:
        save(file, samples.single_label(ROWS)[0])
    same_in_pieces(connect, mmi_model, tmp_path / "rows")


def test_svmlight(client, connect, tmp_path):
    path = tmp_path / "rows.svm"
    dump_svmlight_file(samples.single_label(ROWS)[0], np.arange(ROWS) % 3, str(path), comment="crops")
    same_in_pieces(connect, client.train(path, validation=False), path)


@pytest.mark.parametrize(("name", "line"), [("quoted.csv", b"1,2\n"), ("rows.jsonl", b"{oops\n")])
def test_a_broken_line_has_its_number_in_the_file(name, line, connect, crop_model, tmp_path):
    content = FILES[name](crops(ROWS))
    (tmp_path / name).write_bytes(content + line)
    number = content.count(b"\n") + 1
    assert f"Line {number} " in failure(connect(request_bytes=SMALL), crop_model, tmp_path / name)


@pytest.mark.parametrize("name", ["packed.csv.gz", "rows.parquet", "rows.feather", "records.json"])
def test_a_file_cut_short_is_refused(name, connect, crop_model, tmp_path):
    (tmp_path / name).write_bytes(FILES[name](crops(3 * ROWS))[:-99])
    detail = failure(connect(request_bytes=SMALL), crop_model, tmp_path / name)
    assert "cut short" in detail or "truncated" in detail


@pytest.mark.parametrize("form", [np.asarray, np.ndarray.tolist, sparse.csr_array, pd.DataFrame])
@pytest.mark.parametrize("fault", [np.nan, np.inf])
def test_rows_in_memory_have_their_number_in_the_input(form, fault, connect, mmi_model):
    X = samples.single_label(ROWS)[0]
    X[1076, 1] = fault
    assert failure(connect(request_bytes=SMALL), mmi_model, form(X)).startswith("Row 1077")


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.text('a,"\n ', max_size=40), st.integers(1, 20))
def test_text_is_cut_where_pythons_reader_ends_a_row(content, size):
    def rows(part):
        return list(csv.reader(io.StringIO(part, newline=""), skipinitialspace=True))

    layout = text_files._Layout("text/csv", b"\n")
    pieces = [
        piece.encode().decode() for piece in text_files._cut(io.BytesIO(content.encode()), layout, size, 0)
    ]
    assert "".join(pieces) == content
    assert [row for piece in pieces for row in rows(piece)] == rows(content)


def test_an_alias_that_moves_during_a_call_does_not_change_the_model(client, connect, mmi_model, lift_model):
    client.set_alias("moving", mmi_model, force=True)
    pieces, output = connect(request_bytes=SMALL), io.BytesIO()
    X = samples.single_label(ROWS)[0]
    written = pieces.transform_to(
        "moving",
        X,
        output,
        format="npy",
        progress=lambda _: client.set_alias("moving", lift_model, force=True),
    )
    client.delete_alias("moving")
    assert (written.model_id, written.rows) == (mmi_model, ROWS)
    assert_allclose(
        np.load(io.BytesIO(output.getvalue())), client.transform(mmi_model, X).features, atol=1e-9
    )


class Gateway(httpx.HTTPTransport):
    def __init__(self, most_bytes):
        super().__init__(verify=False)
        self.most_bytes = most_bytes

    def handle_request(self, request):
        too_large = int(request.headers["content-length"]) > self.most_bytes
        return httpx.Response(413, text="<html>") if too_large else super().handle_request(request)


def test_pieces_shrink_until_a_gateway_takes_them(client, connect, crop_model, tmp_path):
    path = tmp_path / "in.csv"
    path.write_text(text(crops(3 * ROWS)))
    for rows in path, crops(3 * ROWS):
        answer = connect(transport=Gateway(40_000)).predict(crop_model, rows)
        assert answer.labels == client.predict(crop_model, rows).labels
        with pytest.raises(TooLargeError):
            connect(transport=Gateway(10)).predict(crop_model, rows)


def test_a_key_that_few_records_have_is_a_gap_in_the_others(client, connect, crop_model, tmp_path):
    records = crops(ROWS).drop(columns="green").to_dict("records")
    assert "lacks" in failure(connect(request_bytes=SMALL), crop_model, records)
    records[700]["green"] = 1.5
    (tmp_path / "in.json").write_text(json.dumps(records))
    (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, records)))
    expected = client.transform(crop_model, records, missing="impute").features
    for rows in records, tmp_path / "in.json", tmp_path / "in.jsonl":
        answer = connect(request_bytes=SMALL).transform(crop_model, rows, missing="impute")
        assert_allclose(answer.features, expected, atol=1e-9)


def test_warnings_of_all_pieces_are_kept_once(connect, crop_model):
    frame = crops(ROWS)
    frame.loc[[400, 800], "soil"] = "peat"
    [warning] = connect(request_bytes=SMALL).predict(crop_model, frame).warnings
    assert "peat" in warning


def test_a_wide_answer_comes_in_bounded_pieces(connect, lift_model):
    X, done = samples.multi_label(ROWS)[0], [0]
    client = connect(request_bytes=X.nbytes)
    client.transform_to(lift_model, X, io.BytesIO(), format="npy", progress=done.append)
    assert done[-1] == ROWS
    assert np.diff(done).max() * client.model(lift_model)["n_outputs"] * 8 <= X.nbytes


READERS = {
    "csv": pd.read_csv,
    "json": pd.read_json,
    "jsonl": lambda path: pd.read_json(path, lines=True),
    "parquet": pd.read_parquet,
    "arrow": pd.read_feather,
    "npy": lambda path: pd.DataFrame(np.load(path)),
}


@pytest.mark.parametrize("ending", READERS)
def test_output_formats(ending, client, connect, crop_model, tmp_path):
    source, output = tmp_path / "in.csv", tmp_path / f"out.{ending}"
    source.write_text(text(crops(ROWS)))
    assert connect(request_bytes=SMALL).predict_to(crop_model, source, output).rows == ROWS
    table, expected = READERS[ending](output), client.predict(crop_model, source)
    assert_allclose(table.iloc[:, -3:].astype(float), expected.probabilities, atol=1e-9)
    assert ending == "npy" or table["label"].tolist() == expected.labels


def test_a_failure_leaves_the_old_output_and_nothing_else(connect, crop_model, tmp_path):
    source, output = tmp_path / "in.csv", tmp_path / "out.parquet"
    source.write_text(text(crops(ROWS)) + "1,2\n")
    output.write_text("old")
    with pytest.raises(InvalidInputError):
        connect(request_bytes=SMALL).predict_to(crop_model, source, output)
    assert (sorted(tmp_path.iterdir()), output.read_text()) == ([source, output], "old")


def test_an_output_keeps_its_mode_and_its_link(client, crop_model, tmp_path):
    real, link = tmp_path / "real.csv", tmp_path / "link.csv"
    real.touch(0o600)
    link.symlink_to(real)
    client.predict_to(crop_model, crops(3), link)
    assert (link.is_symlink(), real.stat().st_mode & 0o777, len(pd.read_csv(real))) == (True, 0o600, 3)


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_the_input_is_never_the_output(link, client, crop_model, tmp_path):
    source, other = tmp_path / "in.csv", tmp_path / "other.csv"
    source.write_text(content := text(crops(9)))
    link(source, other)
    with source.open("ab") as appended, source.open("rb") as opened:
        for given_input, output in (source, source), (source, other), (source, appended), (opened, other):
            with pytest.raises(InvalidInputError, match="is the input"):
                client.predict_to(crop_model, given_input, output)
    assert source.read_text() == content
