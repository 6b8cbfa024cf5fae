"""A random table gives one model, whatever the formats of its parts and whichever disks they lie on."""

import json
import shutil
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest

from program import COPPICE, MPIRUN, launch, refuse, run, save_job

WORDS = ["Åre", "a,b", 'say "hi"', "two\nlines", "Z", "z", "0x", "東京"]


def random_table(rng, rows=400):
    def with_holes(values):
        return pd.Series(values).mask(rng.random(rows) < rng.choice([0, 0.1, 0.6]))

    table = pd.DataFrame(
        {
            "real": with_holes(rng.normal(size=rows).astype("float32")),
            "town": with_holes(rng.choice(WORDS, rows)),
            "count": rng.integers(-5, 300, rows),
            "shop": with_holes([f"s{number}" for number in rng.zipf(1.5, rows) % 60]),
            "code": with_holes(rng.choice([0.1, 2, 5, 1e6], rows)),
            "late": pd.Series(rng.choice(WORDS, rows)).mask(np.arange(rows) < rows // 2),
        }
    )
    signal = (
        table.real.fillna(1) + table.town.isin(WORDS[::2]) + (table.code == 2) + table.late.isin(WORDS[:3])
    )
    return table.assign(y=np.where(signal + (table.shop == "s2") + rng.normal(size=rows) > 1, "hit", "miss"))


def write_hdf5(part, path, rng):
    with h5py.File(path, "w", track_order=True) as file:
        for name, column in part.items():
            storage = {"compression": "gzip"} if len(part) and rng.random() < 0.5 else {}
            if pd.api.types.is_numeric_dtype(column):
                file.create_dataset(name, data=column.to_numpy(), **storage)
                continue
            texts = [text.encode() for text in column.fillna("")]
            kind = h5py.string_dtype(length=rng.choice([None, 12]))
            file.create_dataset(name, data=np.array(texts, dtype=kind), **storage)


WRITERS = {
    "h5": write_hdf5,
    "parquet": lambda part, path, rng: part.to_parquet(path, row_group_size=int(rng.integers(10, 200))),
    "csv": lambda part, path, rng: part.to_csv(path, index=False),
    "csv.gz": lambda part, path, rng: part.to_csv(path, index=False, sep="\t"),
}

PLACEMENTS = {
    "shared": None,
    "sharded": lambda rng, ranks: [rng.integers(ranks)],
    "replicated": lambda rng, ranks: range(ranks),
    "one-node": lambda rng, ranks: [ranks - 1],
    "overlapping": lambda rng, ranks: rng.choice(ranks, 2, replace=False),
}


def write_parts(table, formats, rng):
    """Some may have no rows, and all but the first have their columns in another order."""
    Path("parts").mkdir()
    cuts = [0, *sorted(rng.choice(np.arange(40, len(table), 40), rng.integers(3, 12))), len(table)]
    for number in range(len(cuts) - 1):
        part = table.iloc[cuts[number] : cuts[number + 1]]
        extension = rng.choice(formats)
        columns = rng.permutation(part.columns) if number else part.columns
        WRITERS[extension](part[columns], f"parts/part-{number}.{extension}", rng)


def job_on(train, **data):
    params = {"n_estimators": 4, "max_depth": 4, "max_bin": 16, "subsample": 0.8, "colsample_bytree": 0.9}
    return {
        "data": {"train": train, "categorical": ["code"], "test_size": 0.2, **data},
        "model": {"params": params},
    }


def run_on_own_disks(job, ranks, status=0):
    """Each rank works in a folder of its own, as if on another host."""
    path, output = save_job(job), Path("own-disks").resolve()
    command = list(MPIRUN)
    for rank in range(ranks):
        disk = Path(f"disk{rank}").resolve()
        disk.mkdir(exist_ok=True)
        command += ["-n", 1, "--wdir", disk, COPPICE, "run", path, "--output", output, "--device", "cpu", ":"]
    _, error = launch(command[:-1], status)
    return error if status else json.loads((output / "summary.json").read_text())


def deal(holders):
    for part in sorted(Path("parts").iterdir()):
        for rank in holders():
            Path(f"disk{rank}/parts").mkdir(parents=True, exist_ok=True)
            shutil.copy(part, f"disk{rank}/parts")


@pytest.mark.parametrize("seed", range(10))
def test_formats_and_placement_do_not_change_the_model(seed):
    rng = np.random.default_rng(seed)
    table = random_table(rng)
    table.to_parquet("whole.parquet")
    expected = run(job_on("whole.parquet")).summary

    write_parts(table, list(WRITERS) if seed >= 4 else [list(WRITERS)[seed]], rng)
    ranks = int(rng.integers(2, 5))
    place = list(PLACEMENTS.values())[seed % len(PLACEMENTS)]
    if place is None:
        found = run(job_on("parts"), ranks=ranks).summary
    else:
        deal(lambda: place(rng, ranks))
        found = run_on_own_disks(job_on("parts"), ranks)
    for key in ["model_digest", "test_scores", "rows"]:
        assert found[key] == expected[key]
    assert max(found["rows_per_rank"]) <= 1.2 * len(table) / ranks


def test_partition_folders_give_the_model_of_their_columns():
    table = random_table(np.random.default_rng(0))
    table = table.assign(
        year=2019 + table["count"] % 3, side=table.real.gt(0).map({True: "a/b c", False: "x=1"})
    )
    table = table.sort_values(["year", "side"], kind="stable", ignore_index=True)
    table.to_parquet("whole.parquet")
    table.to_parquet("seed=3/parts", partition_cols=["year", "side"], index=False)
    expected = run(job_on("whole.parquet"))
    fitted = run(job_on("seed=3/parts"), ranks=2)
    assert fitted.summary["model_digest"] == expected.summary["model_digest"]
    one_year = expected.predict("whole.parquet")[table.year == 2020].reset_index(drop=True)
    pd.testing.assert_frame_equal(fitted.predict("seed=3/parts/year=2020"), one_year)


def test_parts_that_do_not_fit_together_are_refused():
    table = random_table(np.random.default_rng(0))
    table.to_parquet("a.parquet")
    table.assign(count="many").to_parquet("text.parquet")
    table.assign(count=pd.Timestamp("2020-01-01")).to_parquet("dates.parquet")
    table.drop(columns="town").to_csv("narrow.csv", index=False)
    table.assign(nested=[[[1], [2, 3]]] * len(table)).to_parquet("nested.parquet")
    assert "text.parquet: 'count' is text there" in refuse(job_on(["a.parquet", "text.parquet"]), ranks=2)
    assert "dates.parquet: 'count' is dates there" in refuse(job_on(["a.parquet", "dates.parquet"]))
    assert "narrow.csv has no column 'town'" in refuse(job_on(["a.parquet", "narrow.csv"]))
    message = refuse(job_on("nested.parquet"))
    assert all(word in message for word in ["'nested'", "data.drop"])


def test_one_name_for_two_parts_is_refused_with_both_ranks():
    for rank in range(2):
        Path(f"disk{rank}").mkdir()
        Path(f"disk{rank}/part.csv").write_text(f"code,y\n1,0\n{rank},1\n")
    message = run_on_own_disks(job_on("part.csv"), 2, status=2)
    assert all(word in message for word in ["rank 0 on", "rank 1 on", "disk0/part.csv", "disk1/part.csv"])
