"""A result depends on the rows in their order, the job and the seed, and on nothing else."""

from pathlib import Path

import numpy as np
import pytest

import sample_tables
from program import COPPICE, run


@pytest.mark.parametrize("case", sample_tables.CASES)
def test_on_any_ranks_and_threads(case):
    job = sample_tables.case_job(case, rows=3000, trees=6)
    expected = run(job, "--threads", 1).bits()
    assert run(job, "--threads", 2).bits() == expected
    for ranks in (2, 3, 4, 5):
        results = run(job, ranks=ranks)
        assert results.summary["ranks"] == ranks
        assert results.bits() == expected, f"{ranks} ranks"


@pytest.mark.parametrize("case", ["binary", "multiclass", "sparse", "forest-binary"])
def test_on_many_virtual_cores(case, monkeypatch):
    """Threads then work in groups, and a forest's large trees are walked one to a thread."""
    job = sample_tables.case_job(case, rows=30_000, trees=12)
    if case == "forest-binary":
        job["model"]["params"].pop("max_depth", None)
        job["search"]["grid"] = {"max_depth": [14, None]}
    expected = run(job, "--threads", 1).bits()
    for cores in (9, 24):
        monkeypatch.setenv("REPLAY_CORES", str(cores))
        results = run(job, "--threads", cores, program=COPPICE.parent / "bench/coppice-replay")
        assert results.summary["threads"] == cores
        assert results.bits() == expected, f"{cores} cores"


@pytest.mark.parametrize("case", ["regression", "forest-binary"])
def test_with_more_rows_than_bin_edges_are_drawn_from(case):
    job = sample_tables.case_job(case, rows=150_000, trees=2)
    del job["search"]
    job["model"]["params"]["n_estimators"] = 2
    assert run(job, "--threads", 1).bits() == run(job, "--threads", 2).bits() == run(job, ranks=3).bits()


@pytest.mark.parametrize("model_type", ["boosting", "forest"])
def test_when_some_ranks_have_no_rows(model_type):
    x = np.float32([[0, 5], [1, np.nan], [2, 4], [3, 9]])
    job = sample_tables.one_fit(
        sample_tables.save("d.h5", X=x, y=np.float32([0.25, 7, -2.5, 4])), model_type, n_estimators=4
    )
    crowded = run(job, ranks=5)
    assert 0 in crowded.summary["rows_per_rank"]
    assert crowded.bits() == run(job).bits()


@pytest.mark.parametrize("case", ["missing", "sparse", "forest-multiclass"])
def test_from_any_layout_of_files(case):
    job = sample_tables.case_job(case, rows=2000, trees=4)
    expected = run(job).bits()
    columns = sample_tables.make(sample_tables.CASES[case][0], 2000)

    # Two chunks cannot feed three ranks.
    sample_tables.save("chunked.h5", 1024, **columns)
    assert run(job, "--set", "data.train=chunked.h5", ranks=3).bits() == expected

    # Unequal parts, one of them empty, as doubles, and named so that only the natural order is right.
    Path("parts").mkdir()
    for number, rows in zip((1, 2, 9, 10), np.split(np.arange(2000), [7, 1400, 1400]), strict=True):
        part = {name: values[rows] for name, values in columns.items()}
        sample_tables.save(f"parts/part-{number}.h5", **part | {"X": part["X"].astype("float64")})
    assert run(job, "--set", "data.train=parts", ranks=2).bits() == expected
    assert run(job, "--set", "data.train=parts/part-*.h5", ranks=5).bits() == expected


@pytest.mark.parametrize(
    ("case", "grid", "shared_fits"),
    [
        ("binary", {"n_estimators": [7, 2, 5], "max_depth": [2, 5]}, 2),
        ("forest-binary", {"n_estimators": [7, 2], "max_depth": [3, None], "min_samples_split": [2, 40]}, 1),
        ("forest-regression", {"n_estimators": [2, 7], "max_depth": [9, 4], "max_features": [2, 1.0]}, 2),
    ],
)
def test_with_work_shared_or_not(case, grid, shared_fits):
    job = sample_tables.case_job(case, rows=1500, trees=7, folds=3)
    job["search"]["grid"] = grid
    shared, apart = run(job, ranks=2), run(job, "--set", "run.share_work=false")
    assert shared.bits() == apart.bits()
    refit = shared.summary["best_params"]["n_estimators"]
    assert shared.summary["trees_grown"] == 3 * 7 * shared_fits + refit
    assert apart.summary["trees_grown"] == 3 * apart.csv("cv_results").param_n_estimators.sum() + refit


@pytest.mark.parametrize("case", ["weights", "forest-multiclass"])
def test_from_the_job_file_that_a_run_writes(case):
    first = run(sample_tables.case_job(case, rows=600, trees=3), "--set", "model.params.max_depth=3")
    assert run(first.folder / "job.yaml", ranks=2).bits() == first.bits()


@pytest.mark.parametrize("case", ["binary", "forest-binary"])
def test_seed_draws_everything_and_random_state_only_the_trees(case):
    job = sample_tables.case_job(case, rows=600, trees=3)
    first, reseeded, restated = (
        run(job, "--set", change).bits() for change in ("seed=11", "seed=12", "model.params.random_state=12")
    )
    assert len({bits["model_digest"] for bits in (first, reseeded, restated)}) == 3
    test_rows = [bits["test_predictions.csv"]["row"] for bits in (first, restated, reseeded)]
    assert test_rows[0] == test_rows[1] != test_rows[2]
