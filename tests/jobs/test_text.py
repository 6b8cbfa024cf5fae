"""Delimited text and LIBSVM, as whole jobs. The rules for single cells are tested in tests/text."""

import bz2
import csv
import gzip
import io
import lzma
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.datasets import dump_svmlight_file

from program import coppice, refuse, run


def job(train, **data):
    return {"data": {"train": train, **data}, "model": {"params": {"n_estimators": 4, "subsample": 0.8}}}


def digest(train, ranks=1, **data):
    return run(job(train, **data), ranks=ranks).summary["model_digest"]


def people(rows=400, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "size": rng.normal(size=rows) * 1000,
            "count": rng.integers(-5, 5000, rows),
            "town": rng.choice(["Åre", "Bern, BE; CH", 'Cork "city"', "Den\nHaag", "Évry|2"], rows),
            "born": pd.Timestamp("1960-01-01") + pd.to_timedelta(rng.integers(0, 20000, rows), unit="D"),
            "member": rng.random(rows) < 0.5,
        }
    )
    signs = [table["size"] > 0, table["count"] > 2000, table.town < "C", table.born > "1990", table.member]
    table["y"] = np.where(sum(signs) > 2, "yes", "no")
    table.loc[::7, "size"] = np.nan
    table.loc[::11, "town"] = None
    return table


def zipped(files):
    with zipfile.ZipFile(archive := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as writer:
        for name, data in files.items():
            writer.writestr(name, data)
    return archive.getvalue()


def compressed(data, codec):
    """In two members, cut in the middle of a line, or in a zip archive as macOS makes it."""
    if codec == "zip":
        return zipped(
            {"été/": b"", "__MACOSX/été/._d.csv": b"\0\5", "été/d.csv": data, "été/.DS_Store": b"\0"}
        )
    pack = {"gzip": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress}.get(codec)
    parts = (data[:101], data[101:])
    return b"".join(pack(part) if pack else pa.compress(part, codec, asbytes=True) for part in parts)


CODECS = ["gzip", "zstd", "bz2", "xz", "zip"]


@pytest.mark.parametrize("seed", range(3))
def test_parts_saved_in_random_ways_give_the_model_of_parquet(seed):
    rng = np.random.default_rng(seed)
    table = people(seed=seed)
    table.to_parquet("clean.parquet")
    Path("parts").mkdir()
    date_format = rng.choice(["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%Y %I:%M %p", "%b %d, %Y"])
    decimals = {separator: rng.choice([".", ","]) for separator in ",;\t|"}
    for part, rows in enumerate(np.split(np.arange(len(table)), np.sort(rng.integers(1, len(table), 11)))):
        separator = rng.choice(list(decimals))
        text = table.iloc[rows].to_csv(
            sep=str(separator),
            decimal=str(decimals[separator]),
            index=rng.random() < 0.3,
            date_format=str(date_format),
            quoting=int(rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])),
            lineterminator=str(rng.choice(["\n", "\r\n"])),
        )
        text = rng.choice(["", "Members\n\n"]) + text
        encoding = rng.choice(["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "cp850"])
        data = (text if encoding == "cp850" else "\ufeff" + text).encode(encoding)
        codec = rng.choice(["none", *CODECS])
        Path(f"parts/{part}").write_bytes(data if codec == "none" else compressed(data, str(codec)))
    assert digest("parts", ranks=seed + 1, csv={"encoding": "cp850"}) == digest("clean.parquet")


def test_a_large_file_with_quoted_newlines_is_shared_between_ranks():
    table = people(3000).assign(note="1,2,x,2020-01-01,True,no\n" * 60)
    table.to_parquet("clean.parquet")
    table.to_csv("d.csv", index=False)
    assert Path("d.csv").stat().st_size > 4 << 20
    assert digest("d.csv", ranks=3, drop=["note"]) == digest("clean.parquet", drop=["note"])


@pytest.mark.parametrize("codec", CODECS)
def test_a_truncated_archive_is_named(codec):
    Path("d.csv").write_bytes(compressed(people().to_csv().encode(), codec)[:-3])
    error = refuse(job("d.csv"))
    assert ("d.csv is a " if codec in ("zip", "xz") else "d.csv, line ") in error
    assert "truncated" in error


def test_a_large_archive_that_threads_share_is_read_as_the_plain_file_and_leaves_nothing():
    text = people(90_000).to_csv(index=False).encode()
    packed = gzip.compress(text, 1)
    assert len(packed) > 2**20
    Path("d.csv").write_bytes(text)
    Path("d.csv.gz").write_bytes(packed)
    Path("scratch").mkdir()
    flags = ["--threads", 2, "--set", "run.scratch=scratch/deeper"]
    assert run(job("d.csv.gz"), *flags).summary["model_digest"] == digest("d.csv")
    assert not list(Path("scratch").iterdir())
    Path("d.csv.gz").write_bytes(packed[:-5000])
    assert "d.csv.gz, line " in refuse(job("d.csv.gz"), *flags)


@pytest.mark.parametrize("codec", ["gzip", "bz2", "xz", "zip"])
def test_an_archive_with_a_wrong_checksum_is_named(codec):
    text = people().to_csv().encode()
    data = bytearray(compressed(text, codec))
    checksum = zlib.crc32(text).to_bytes(4, "little")
    if codec == "zip":
        data = data.replace(checksum, checksum[::-1])
    else:
        data[{"gzip": -6, "bz2": -3, "xz": -27}[codec]] ^= 1
    Path("d.csv.gz").write_bytes(data)
    error = refuse(job("d.csv.gz"), ranks=2)
    assert ("d.csv.gz is a " if codec == "xz" else "d.csv.gz, line ") in error
    assert "corrupt" in error


@pytest.mark.parametrize(
    ("files", "named"),
    [
        (["train.csv", "test.csv"], "zip archive of 2 files ('train.csv', 'test.csv'); unzip it"),
        (["[Content_Types].xml", "xl/workbook.xml"], "Excel workbook"),
        (["X.npy"], "NumPy archive"),
        (["empty/", "__MACOSX/._empty"], "holds no file"),
    ],
)
def test_a_zip_archive_that_is_not_one_table_is_named(files, named):
    Path("d.zip").write_bytes(zipped(dict.fromkeys(files, "a,y\n1,0\n")))
    assert named in refuse(job("d.zip"))


def test_rows_with_nothing_in_them_count_as_in_parquet():
    table = people().drop(columns=["member", "count"])
    table.loc[[0, 50, 51]] = None
    table.to_parquet("d.parquet")
    Path("d.csv").write_text(table.to_csv(index=False) + ",,,\n" * 30)
    fitted = run(job("d.csv"), ranks=2)
    assert fitted.summary["model_digest"] == digest("d.parquet")
    table[:52].to_csv("new.csv", index=False)
    pd.testing.assert_frame_equal(fitted.predict("new.csv"), fitted.predict("d.parquet")[:52])


def test_the_model_file_remembers_how_its_text_was_written():
    rows = "01.02.2024;1,125;süd;1,5\n02.01.2024;1,125;süd;2,5\n"
    rows += "25.12.2024;2,5;süd;3,5\n01.02.2024;1,125;süß;4,5\n"
    Path("d.csv").write_text("Tag;Maß;Ort;Ziel\n" + rows * 50, encoding="cp850")
    data = {"train": "d.csv", "csv": {"encoding": "cp850", "columns": ["day", "size", "place", "y"]}}
    fitted = run({"data": data, "model": {"params": {"n_estimators": 40}}})
    new = "Ort;Maß;Tag\nsüd;1,125;01.02.2024\nsüd;1,125;02.01.2024\nsüß;1,125;01.02.2024\n"
    for encoding in ("cp850", "utf-8"):
        Path("new.csv").write_text(new, encoding=encoding)
        assert list(fitted.predict("new.csv", ranks=2).prediction) == pytest.approx([1.5, 2.5, 4.5], abs=0.01)


def test_a_category_spelt_na_is_found_in_text():
    pd.DataFrame({"region": ["EU", "NA", None] * 50, "y": [1.5, 2.5, 3.5] * 50}).to_parquet("d.parquet")
    fitted = run({"data": {"train": "d.parquet"}, "model": {"params": {"n_estimators": 40}}})
    Path("new.csv").write_text('region\nNA\n""\nEU\n')
    assert list(fitted.predict("new.csv").prediction) == pytest.approx([2.5, 3.5, 1.5], abs=0.01)


def test_libsvm_that_counts_from_elsewhere_is_refused():
    rng = np.random.default_rng(0)
    x = (rng.random((300, 40)) < np.tile([0.9, 0.05], 20)).astype(float)
    dump_svmlight_file(x, x[:, 2], "d.libsvm")
    fitted = run(job("d.libsvm"))
    x[:, [0, -1]] = 0
    dump_svmlight_file(x, x[:, 2], "alike")
    assert list(fitted.predict("alike").prediction) == list(x[:, 2])
    dump_svmlight_file(x, x[:, 2], "shifted", zero_based=False)
    assert "indices from 1" in coppice("predict", fitted.folder, "shifted", "--output", "p.csv", status=2)[1]


def test_a_line_past_the_limit_is_named():
    Path("d.csv.zst").write_bytes(compressed(b"a,y\n" + b"1,0\n" * 500 + b"2" * (65 << 20), "zstd"))
    assert "d.csv.zst, line 502: the line is longer than the limit of 64 MiB" in refuse(job("d.csv.zst"))


def test_a_fault_matters_only_in_a_column_that_is_used():
    table = people()
    table.assign(since="01/02/2024").to_csv("d.csv", index=False)
    table.to_csv("clean.csv", index=False)
    error = refuse(job("d.csv"))
    assert "d.csv, line 2: column 'since' has '01/02/2024'" in error
    assert "data.csv.types" in error
    assert digest("d.csv", drop=["since"]) == digest("clean.csv")


def test_at_prediction_a_column_has_the_type_that_it_had_in_training():
    codes = ["007", "7", "x", "z"] * 50
    pd.DataFrame({"code": codes, "y": [code == "007" for code in codes]}).to_csv("d.csv", index=False)
    Path("new.csv").write_text("code\n7\n007\n")
    assert list(run(job("d.csv")).predict("new.csv").prediction) == [False, True]


def test_libsvm_files_of_other_widths_are_filled_with_zeros():
    rng = np.random.default_rng(0)
    x = rng.integers(0, 4, (300, 6)) * (rng.random((300, 6)) < 0.4) * 0.25
    y = (x[:, 0] + x[:, 5] > 0.3).astype(int)
    dump_svmlight_file(x, y, "d.libsvm", comment="made for a test", query_id=np.arange(300) // 10)
    dense = pd.DataFrame(x).add_prefix("f").assign(y=y)
    dense.to_csv("d.csv", index=False)
    fitted = run(job("d.libsvm"), ranks=2)
    assert fitted.summary["model_digest"] == digest("d.csv")

    Path("narrow").write_text("0 0:0.75\n0 1:0.25\n")
    Path("wide").write_text("0 0:0.75 90:1\n0 1:0.25\n")
    (dense[:2] * 0).assign(f0=[0.75, 0], f1=[0, 0.25]).to_csv("new.csv", index=False)
    expected = fitted.predict("new.csv")
    assert list(expected.prediction) == [1, 0]
    for name in ("narrow", "wide"):
        pd.testing.assert_frame_equal(fitted.predict(name), expected)
