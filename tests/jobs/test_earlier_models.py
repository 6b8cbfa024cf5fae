"""Models and predictions that earlier programs wrote for these tables: format 2 is of version 0.1.0. Never
rewrite them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from program import ROOT, Results, coppice, run

KEPT = ROOT / "tests/jobs/earlier_models"
ROW = np.arange(60)
Y = ROW % 6 * 1.5 + 0.25


def saved(name, **columns):
    table = pd.DataFrame(columns | {"y": Y})
    table.to_csv(name, index=False) if name.endswith(".csv") else table.to_parquet(name)
    return name


def libsvm(first_index=0):
    Path("t.svm").write_text("".join(f"{y} {first_index + row % 6}:1\n" for row, y in enumerate(Y)))
    return "t.svm"


SPANS = pd.to_timedelta(ROW % 6, unit="h").as_unit("ms")
DAYS = pd.Timestamp("2024-01-01") + pd.to_timedelta(ROW % 6 * 40, unit="D")
# name: (what writes the table, further keys of data)
CASES = {
    "numbers": (lambda: saved("t.csv", v=ROW % 6, day=DAYS, town=list("abcdef") * 10), {}),
    "durations": (lambda: saved("t.parquet", v=SPANS), {}),
    "blanks": (lambda: saved("t.parquet", v=[" a", "a", "b ", "c", "2024-01-01", "e"] * 10), {}),
    "dates-as-text": (lambda: saved("t.parquet", v=DAYS.strftime("%Y-%m-%d")), {}),
    "libsvm": (libsvm, {}),
    "sql": (lambda: saved("t.csv", v=ROW % 6), {"sql_per_file": "SELECT 5 - v AS v, y FROM part"}),
}


def job_of(case):
    write, data = CASES[case]
    return {"data": {"train": write(), **data}, "model": {"params": {"n_estimators": 2}}}


@pytest.mark.parametrize("case", [f"2/{name}" for name in CASES] + ["3/durations", "3/numbers"])
def test_it_predicts_its_own_table_as_it_did(case):
    Path("job.yaml").write_text(repr(job_of(case[2:])))
    coppice("predict", KEPT / f"{case}.h5", "job.yaml", "--output", "p.csv")
    assert Path("p.csv").read_text() == (KEPT / f"{case}.csv").read_text()


@pytest.mark.parametrize("case", ["numbers", "libsvm", "sql"])
def test_a_job_that_no_fix_touches_gives_the_same_model(case):
    results = run(job_of(case))
    assert (KEPT / f"2/{case}.h5").read_bytes().count(results.summary["model_digest"].encode()) == 1


@pytest.mark.parametrize(
    ("case", "rows", "words"),
    [("sql", CASES["sql"][0], "--after-sql"), ("libsvm", lambda: libsvm(first_index=1), "from 1")],
)
def test_the_new_refusals_apply_to_it_too(case, rows, words):
    assert words in coppice("predict", KEPT / f"2/{case}.h5", rows(), "--output", "p.csv", status=2)[1]


def test_a_category_in_another_spelling_is_found_in_it_too():
    model = Results(KEPT / "2/numbers.h5", "")
    shouted = saved("u.csv", V=ROW % 6, day=DAYS, town=list("ABCDEF") * 10)
    assert model.predict(shouted).equals(pd.read_csv(KEPT / "2/numbers.csv"))
