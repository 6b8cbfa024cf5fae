"""What a rank is sent by all the others does not grow with the rows."""

import numpy as np
import pytest

import sample_tables
from program import run


def job_on(rows, groups):
    """It reads, bins, folds, sorts scores, explains and writes predictions. Each rank sees every group."""
    rng = np.random.default_rng(0)
    x = rng.integers(0, 50, (rows, 4)).astype("float32")
    y = (x[:, 0] + rng.normal(0, 20, rows) > 25).astype("int32")
    train = sample_tables.save(f"{rows}-{groups}.h5", X=x, y=y, g=np.arange(rows) % groups)
    return {
        "data": {"train": train, "group": "g", "test_size": 0.2},
        "model": {"params": {"n_estimators": 2}},
        "search": {"grid": {"max_depth": [1, 2]}, "cv": 2, "scoring": "roc_auc"},
    }


def gathered(job, ranks):
    return run(job, ranks=ranks).summary["communication"]["gathered_bytes"]


def test_gathers_do_not_grow_with_the_rows():
    # Both are past the samples of 65,536 rows.
    assert gathered(job_on(800_000, 100), 3) < 1.05 * gathered(job_on(200_000, 100), 3)


def test_a_rank_gets_one_copy_of_the_groups_however_many_ranks_have_them():
    few, many = job_on(60_000, 100), job_on(60_000, 10_000)
    on_two, on_six = (gathered(many, ranks) - gathered(few, ranks) for ranks in (2, 6))
    assert on_six == pytest.approx(on_two, rel=0.1)


def test_a_forests_rows_travel_packed():
    columns = sample_tables.make("binary", 20_000)
    shuffled = np.random.default_rng(0).permutation(20_000)
    train = sample_tables.save("t.h5", X=columns["X"][shuffled], y=columns["y"][shuffled])

    def exchanged(trees):  # scoring exchanges rows too
        model = {"type": "forest", "params": {"n_estimators": trees, "bootstrap": False}}
        return run({"data": {"train": train}, "model": model}, ranks=2).summary["communication"][
            "exchanged_bytes"
        ]

    # Up to half of rank 0's rows leave it. A weight and a class take a byte each, and unpacked four.
    per_row = (exchanged(6) - exchanged(2)) / (4 * 5000)
    assert 0 < per_row < columns["X"].shape[1] + 3
