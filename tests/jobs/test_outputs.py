"""The output files agree with each other, with `coppice predict` and with scikit-learn's metrics."""

import numpy as np
import pytest
from sklearn import metrics

import sample_tables
from program import ROOT, coppice, run


@pytest.mark.parametrize(
    "case", ["missing", "multiclass", "wide", "sparse", "forest-multiclass", "forest-regression"]
)
def test_predict_repeats_the_test_predictions(case):
    results = run(sample_tables.case_job(case, rows=1000, trees=5), ranks=2)
    held_out = results.csv("test_predictions")
    assert len(held_out) == results.summary["rows"]["test"] == 200
    labels = sample_tables.make(sample_tables.CASES[case][0], 1000)["y"]
    np.testing.assert_array_equal(held_out.label.astype(labels.dtype), labels[held_out.row])
    for ranks in (1, 3):
        everything = results.predict("train.h5", ranks)
        assert len(everything) == 1000
        np.testing.assert_array_equal(everything.iloc[held_out.row], held_out[everything.columns])


def test_test_scores_are_the_weighted_metrics_of_the_predictions():
    results = run(
        sample_tables.case_job("weights", rows=1500, trees=5), "--set", "model.threshold=0.3", ranks=3
    )
    rows = results.csv("test_predictions")
    weights = {"sample_weight": sample_tables.make("binary", 1500)["w"][rows.row]}
    assert list(rows.prediction) == list((rows.proba_1 > 0.3).astype(int))
    expected = {
        "accuracy": metrics.accuracy_score(rows.label, rows.prediction, **weights),
        "average_precision": metrics.average_precision_score(rows.label, rows.proba_1, **weights),
        "f1": metrics.f1_score(rows.label, rows.prediction, **weights),
        "neg_log_loss": -metrics.log_loss(rows.label, rows.proba_1, **weights),
        "roc_auc": metrics.roc_auc_score(rows.label, rows.proba_1, **weights),
    }
    assert results.summary["test_scores"] == pytest.approx(expected, abs=1e-6)


def test_the_refit_is_a_plain_fit_of_the_winner():
    job = sample_tables.case_job("binary", rows=1000, trees=5)
    job["search"]["grid"]["max_depth"] = [1, 4]
    searched = run(job).summary
    del job["search"]
    job["model"]["params"] |= searched["best_params"]
    assert run(job).summary["model_digest"] == searched["model_digest"]


def test_each_row_of_history_scores_the_model_of_that_length():
    sides = {
        "train": sample_tables.make("binary", 900),
        "validation": sample_tables.make("binary", 400, seed=1),
    }
    job = sample_tables.one_fit(None, n_estimators=8, eval_metric=["auc", "logloss"])
    job["data"] = {side: sample_tables.save(f"{side}.h5", **columns) for side, columns in sides.items()}
    history = run(job, ranks=3).csv("history").set_index("round")
    assert list(history.index) == list(range(1, 9))
    for rounds in (3, 8):
        shorter = run(job, "--set", f"model.params.n_estimators={rounds}")
        for side, columns in sides.items():
            proba = shorter.predict(f"{side}.h5").proba_1
            row = history.loc[rounds]
            assert row[f"{side}_logloss"] == pytest.approx(metrics.log_loss(columns["y"], proba), abs=1e-6)
            assert row[f"{side}_auc"] == pytest.approx(metrics.roc_auc_score(columns["y"], proba), abs=1e-6)


def test_rows_without_a_label_are_left_out_and_counted():
    x, target = sample_tables.few_values(rows=500)
    kept = np.arange(500) % 4 != 0
    gaps = run(
        sample_tables.one_fit(
            sample_tables.save("gaps.h5", X=x, y=np.where(kept, target, np.nan)), n_estimators=3
        ),
        ranks=2,
    )
    assert (gaps.summary["rows"]["train"], gaps.summary["rows"]["left_out"]) == (375, 125)
    whole = run(
        sample_tables.one_fit(sample_tables.save("whole.h5", X=x[kept], y=target[kept]), n_estimators=3)
    )
    # Gradients are rounded by row number, so the two agree closely and not exactly.
    assert np.abs(gaps.predict("gaps.h5") - whole.predict("gaps.h5")).prediction.median() < 1e-3


def test_peak_memory_is_the_programs_own_and_not_that_of_the_process_that_started_it():
    ballast = np.ones(400_000_000, dtype="uint8")
    job = sample_tables.one_fit(
        sample_tables.save("d.h5", **sample_tables.make("binary", 100)), n_estimators=1
    )
    assert 1e6 < run(job).summary["peak_memory_bytes"][0] < ballast.nbytes


@pytest.mark.parametrize("name", ["demo", "boosting", "forest"])
def test_an_example_job_runs_and_learns(name, tmp_path):
    job_file = ROOT / f"inputs/{name}.yaml"
    (tmp_path / "inputs").symlink_to(ROOT / "inputs")
    results = run(job_file, "--set", "search.grid.n_estimators=[10, 20]", ranks=2)
    assert results.summary["status"] == "done"
    assert results.summary["test_scores"]["roc_auc"] > 0.95


def test_the_screening_example_gives_a_model_for_each_protein():
    coppice("generate", "fingerprints", "--rows", 6000, "--output", "data/fingerprints.h5")
    grid = "search.grid={n_estimators: [2], max_depth: [2]}"
    results = run(ROOT / "inputs/screening.yaml", "--set", grid, ranks=2)
    assert list(results.csv("searches").label) == ["BRD4", "HSA", "sEH"]
    assert len(list(results.folder.glob("*/model.h5"))) == 3
