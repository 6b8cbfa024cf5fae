"""A seeded property: one table, saved in any two forms that carry its types, gives one model and one set of
predictions, or a refusal that names the column."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from program import COPPICE, MPI_ON_THIS_MACHINE, coppice, run

SEEDS = int(os.environ.get("COPPICE_SEEDS", "12"))
WORDS = ["Åre", "a b", " lead", "trail  ", 'say "hi"', "x,y;z", "=1+1", "Ünï", "東京", "07b", "12 Main St"]
NOON = pd.Timestamp("2024-03-09 12:00")

MAKERS = {
    "real": lambda rng, n: rng.normal(size=n) * 10.0 ** rng.integers(-3, 6),
    "count": lambda rng, n: pd.array(rng.integers(-5, 40, n), "Int64"),
    "serial": lambda rng, n: pd.array(10 ** rng.integers(8, 18) + rng.integers(0, 30, n), "Int64"),
    "northing": lambda rng, n: 5.2e6 + rng.integers(0, 50, n) / 64,
    "flag": lambda rng, n: pd.array(rng.random(n) < 0.4, "boolean"),
    "word": lambda rng, n: pd.array(rng.choice(WORDS, n), "str"),
    "day": lambda rng, n: NOON.normalize() + pd.to_timedelta(rng.integers(-9000, 9000, n), unit="D"),
    "moment": lambda rng, n: (
        NOON + pd.to_timedelta(rng.integers(0, 90, n), unit=str(rng.choice(["ms", "s", "h"])))
    ),
    "span": lambda rng, n: pd.to_timedelta(rng.integers(-50, 5000, n), unit="s"),
    "grade": lambda rng, n: pd.Categorical(rng.choice([3, 10, 25, 400, 7], n)),
}
ONLY_IN_BINARY_FORMS = {"span", "grade"}


def random_table(rng, rows):
    table = pd.DataFrame(
        {name: MAKERS[name](rng, rows) for name in rng.choice(list(MAKERS), 4, replace=False)}
    )
    signal = sum(np.sin(0.9 * pd.factorize(table[name], sort=True)[0]) for name in table)
    return table.mask(rng.random(table.shape) < rng.choice([0, 0.3])).assign(y=signal.round(3) + 0.25)


def with_times(table, change):
    return table.assign(**{name: change(table[name]) for name in table if table[name].dtype.kind in "mM"})


def as_parquet(table, name):
    table.to_parquet(f"{name}.parquet", row_group_size=70)
    return f"{name}.parquet"


def as_parts_in_other_units(table, name):
    Path(name).mkdir()
    for part, unit in enumerate(["ms", "ns", "us"]):
        rows = table[len(table) * part // 3 : len(table) * (part + 1) // 3]
        as_parquet(with_times(rows, lambda column, unit=unit: column.dt.as_unit(unit)), f"{name}/{part}")
    return name


def with_dates_as_text(table, name):
    return as_parquet(with_times(table, lambda c: c.astype("str") if c.dtype.kind == "M" else c), name)


def as_feather(table, name):
    table.to_feather(f"{name}.feather", chunksize=64)
    return f"{name}.feather"


def as_converted(table, name):
    coppice("convert", as_parquet(table, name), "--output", f"{name}.h5")
    return f"{name}.h5"


def as_csv(table, name):
    table.to_csv(f"{name}.csv", index=False)
    return f"{name}.csv"


def as_zipped_csv_from_germany(table, name):
    table.to_csv(
        f"{name}.csv.zip", index=False, sep=";", decimal=",", encoding="utf-16", lineterminator="\r\n"
    )
    return f"{name}.csv.zip"


BINARY_FORMS = [as_parts_in_other_units, with_dates_as_text, as_feather, as_converted]
TEXT_FORMS = [as_csv, as_zipped_csv_from_germany]


def is_refused(path, table, *command):
    """Any failure must be a refusal that names one of the columns."""
    done = subprocess.run(
        [COPPICE, *command], env=os.environ | MPI_ON_THIS_MACHINE, capture_output=True, text=True
    )
    assert done.returncode == 0 or (done.returncode == 2 and any(f"'{c}'" in done.stderr for c in table)), (
        path,
        done.stderr,
    )
    return done.returncode == 2


@pytest.mark.parametrize("seed", range(SEEDS))
def test_one_table_gives_one_model_and_the_same_predictions(seed):
    rng = np.random.default_rng(seed)
    table = random_table(rng, 300)
    train, new = table[:240], table[240:].drop(columns="y").reset_index(drop=True)
    model = {"type": str(rng.choice(["boosting", "forest"])), "params": {"n_estimators": 5}}
    plain = run({"data": {"train": as_parquet(train, "train")}, "model": model})
    right = plain.predict(as_parquet(new, "new"))
    assert right.prediction.nunique() > 10

    forms = BINARY_FORMS + (TEXT_FORMS if ONLY_IN_BINARY_FORMS.isdisjoint(table) else [])
    for form in BINARY_FORMS + TEXT_FORMS:
        if form in forms:
            job = {"data": {"train": form(train, f"train-{form.__name__}")}, "model": model}
            assert run(job, ranks=1 + seed % 2).bits() == plain.bits(), form.__name__
        path = form(new.rename(columns=str.upper)[new.columns.str.upper()[::-1]], f"new-{form.__name__}")
        if not is_refused(
            path, [*table, *table.columns.str.upper()], "predict", plain.folder, path, "--output", "p.csv"
        ):
            pd.testing.assert_frame_equal(pd.read_csv("p.csv"), right, check_exact=True, obj=form.__name__)
        else:
            assert form in TEXT_FORMS
