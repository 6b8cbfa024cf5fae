"""A job stays within run.memory_limit, or is refused with the cause before it has outgrown it."""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sample_tables
from program import COPPICE, Results, coppice, launch, refuse, run, save_job

MIB = 2**20


def limited(job, mebibytes, threads=1, **more):
    return job | {"run": {"memory_limit": f"{mebibytes}MiB", "threads": threads, "device": "cpu", **more}}


def peak_of(*arguments, status=0):
    """Bytes. A child starts with its parent's peak, so a small one stands between."""
    probe = (
        "import resource, subprocess, sys; "
        "status = subprocess.run(sys.argv[1:], stdout=sys.stderr).returncode; "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss); sys.exit(status)"
    )
    kibibytes, error = launch([sys.executable, "-S", "-c", probe, COPPICE, *arguments], status)
    return int(kibibytes) * 1024, error


def plan_of(job):
    return json.loads(coppice("plan", save_job(job), "--json")[0])


def assert_keeps_to(job, mebibytes, ranks=1, threads=1, **more):
    results = run(limited(job, mebibytes, threads, **more), ranks=ranks)
    assert max(results.summary["peak_memory_bytes"]) < mebibytes * MIB
    return results


def assert_refused_within(job, mebibytes, cause):
    job = limited(job, mebibytes)
    peak, error = peak_of("run", save_job(job), "--output", "refused", status=2)
    assert cause in error
    assert peak < mebibytes * MIB
    assert not plan_of(job)["fits_in_memory"]


def save_sparse(rows, width, classes=2):
    rng = np.random.default_rng(0)
    lines = (
        f"{row % classes} " + " ".join(f"{index}:1" for index in np.unique(rng.integers(1, width, 20))) + "\n"
        for row in range(rows)
    )
    Path("wide.svm").write_text("".join(lines))
    return "wide.svm"


def noise(rows):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, 3)).astype("float32")
    return pd.DataFrame(x, columns=list("abc")).assign(y=x[:, 0] + rng.normal(size=rows).astype("float32"))


@pytest.mark.parametrize(("ranks", "threads"), [(1, 1), (1, 8), (2, 1)])
def test_a_forest_of_very_deep_trees_on_wide_sparse_rows(ranks, threads):
    job = sample_tables.one_fit(save_sparse(5000, 50_000), "forest", n_estimators=2)
    results = assert_keeps_to(job, 130, ranks, threads)
    assert results.csv("feature_importance").mean_abs_shap.max() > 0


def test_boosting_of_many_classes_on_wide_sparse_rows():
    job = sample_tables.one_fit(
        save_sparse(3000, 50_000, 6), task="multiclass", n_estimators=2, min_child_weight=0
    )
    assert assert_keeps_to(job, 130, threads=4).bits() == run(job).bits()


def test_a_small_file_of_too_many_features_is_refused():
    job = limited(sample_tables.one_fit(save_sparse(100, 10**6)), 150)
    peak, error = peak_of("run", save_job(job), "--output", "refused", status=2)
    assert "features of" in error
    assert peak < 150 * MIB


def test_a_text_id_is_refused_by_name_or_fits():
    frame = noise(400_000)
    frame.assign(customer=frame.index.map("customer-{:020}".format)).to_parquet("ids.parquet")
    job = sample_tables.one_fit("ids.parquet", n_estimators=1)
    assert_refused_within(job, 100, "'customer'")
    assert "data.drop" in refuse(limited(job, 90), ranks=2)
    assert plan_of(limited(job, 180))["fits_in_memory"]
    assert_keeps_to(job, 180)


@pytest.mark.parametrize(("given", "written"), [("parquet", "parquet"), ("csv", "h5")])
def test_long_kept_text_is_refused_by_name_or_fits(given, written):
    frame = noise(60_000)
    frame["note"] = frame.index.map("{:01000}x".format)
    getattr(frame, f"to_{given}")(f"notes.{given}", index=False)
    job = sample_tables.one_fit(f"notes.{given}", n_estimators=1)
    job["data"] |= {"keep": ["note"], "test_size": 0.9}
    assert_refused_within(job, 90, "data.keep")
    assert_keeps_to(job, 150, predictions=written)


def test_a_forest_of_one_large_tree_is_not_refused_while_it_fits():
    noise(300_000).to_parquet("noise.parquet")
    assert_keeps_to(sample_tables.one_fit("noise.parquet", "forest", n_estimators=1), 125)


def forest_search(sizes, **search):
    noise(3000).to_parquet("noise.parquet")
    job = sample_tables.one_fit("noise.parquet", "forest", n_estimators=700)
    return job | {"search": {"grid": {"min_samples_leaf": sizes}, "cv": 2, **search}}


def test_a_losing_forest_that_could_not_be_kept_is_scored():
    results = assert_keeps_to(forest_search([100, 1]), 75)
    assert results.csv("cv_results").mean_test_score.notna().all()
    assert results.summary["best_index"] == 0


def test_halving_grows_again_the_trees_that_it_has_no_room_to_replay():
    job = forest_search([1, 2, 3, 4], strategy="halving", refit=False)
    job["model"]["params"]["n_estimators"] = 2100
    tight, ample = assert_keeps_to(job, 58), run(job)
    assert tight.bits() == ample.bits()
    assert tight.summary["trees_grown"] > ample.summary["trees_grown"]


def test_a_winner_that_cannot_be_kept_leaves_its_scores_for_a_run_with_more_memory():
    job = save_job(limited(forest_search([1, 2]), 65))
    assert "would outgrow" in coppice("run", job, "--output", "out", status=2)[1]
    assert Results(Path("out"), "").csv("cv_results").mean_test_score.notna().all()
    coppice("run", job, "--output", "out", "--set", "run.memory_limit=1GiB")
    assert Results(Path("out"), "").summary["trees_grown"] == 700


def test_sparse_rows_are_predicted_without_being_made_dense():
    width = 100_000
    model = run(sample_tables.one_fit(save_sparse(2000, width), n_estimators=3, min_child_weight=0))
    Path("one.svm").write_text("0 1:1\n")
    peaks = [
        peak_of("predict", model.folder, rows, "--output", f"{rows}.csv", "--threads", 4)[0]
        for rows in ("one.svm", "wide.svm")
    ]
    assert peaks[1] - peaks[0] < 10 * MIB


@pytest.mark.parametrize("data", [{}, {"for_each": "qid"}])
def test_sparse_rows_get_the_predictions_of_their_dense_form(data):
    columns = sample_tables.make("sparse", 3000)
    frame = pd.DataFrame(columns["X"]).add_prefix("f").assign(y=columns["y"], qid=np.arange(3000) % 3)
    frame.to_parquet("dense.parquet")
    lines = (
        f"{y} qid:{row % 3} " + " ".join(f"{at}:{x[at]}" for at in np.flatnonzero(x)) + "\n"
        for row, (x, y) in enumerate(zip(columns["X"], columns["y"], strict=True))
    )
    Path("sparse.svm").write_text("".join(lines))
    job = sample_tables.one_fit("sparse.svm", "forest", n_estimators=5)
    job["data"] |= data
    results = run(job)
    assert results.predict("sparse.svm", ranks=2).equals(results.predict("dense.parquet"))
