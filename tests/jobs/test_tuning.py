"""strategy: auto, ensembles, category statistics, thresholds and calibration."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xgboost
import yaml
from sklearn import metrics

from browser import open_page
from program import EMULATED, Results, coppice, run, save_job
from sample_tables import few_values, labels_for


def saved(table):
    table.to_parquet("t.parquet", index=False)
    return {"train": "t.parquet"}


def table_of(task, rows=2100):
    x, target = few_values(rows)
    return pd.DataFrame(x, columns=list("abcde")).assign(y=labels_for(task, target))


def auto(table, trials, model=None, **data):
    search = {"strategy": "auto", "n_iter": trials}
    return {"data": saved(table) | data, "model": model or {}, "search": search}


def rerun(job, *flags):
    return Results(Path("out"), "".join(coppice("run", save_job(job), "--output", "out", *flags)))


def ids(rows=6000, effect=2.0):
    """Two columns with far more values than trees can tell apart."""
    rng = np.random.default_rng(0)
    user, item = rng.integers(0, rows // 6, (2, rows))
    odds = effect * rng.normal(size=rows)[user]
    table = pd.DataFrame({"user": user, "item": item}).astype(str).radd("id")
    return table.assign(y=(rng.logistic(size=rows) < odds).astype(int))


def with_statistics(table, level="pairs", **data):
    params = {"category_statistics": level, "n_estimators": 15, "max_depth": 3}
    return {"data": saved(table) | {"test_size": 0.25} | data, "model": {"params": params}}


@pytest.mark.parametrize(
    ("task", "kind"), [("binary", "boosting"), ("multiclass", "boosting"), ("regression", "forest")]
)
def test_ranks_and_teams_change_no_trial_and_no_ensemble(task, kind):
    job = auto(table_of(task, 600), 4, {"type": kind, "task": task}, test_size=0.2)
    job["search"]["cv"] = 3
    alone = run(job)
    assert len(alone.csv("cv_results")) == 4
    assert run(job, ranks=2).bits() == alone.bits()
    assert run(job, "--set", "run.ranks_per_fit=1", ranks=3).bits() == alone.bits()


def test_a_budget_is_written_down_as_its_trials():
    saved(table_of("binary"))
    coppice("tune", "t.parquet", "--label", "y", "--time", "1s", "--output", "tuned")
    tuned = Results(Path("tuned"), "")
    search = yaml.safe_load(Path("tuned/job.yaml").read_text())["search"]
    assert (search["n_iter"], search["time_budget"]) == (len(tuned.csv("cv_results")), None)
    assert run(Path("tuned/job.yaml")).bits() == tuned.bits()


def test_a_budget_without_room_still_gives_the_first_trial():
    job = {"data": saved(table_of("binary")), "search": {"strategy": "auto", "time_budget": "0.001s"}}
    results = run(job)
    assert len(results.csv("cv_results")) == 1
    assert "search.time_budget" in " ".join(results.summary["warnings"])
    assert metrics.roc_auc_score(table_of("binary").y, results.predict("t.parquet").proba_1) > 0.9


def test_more_trials_go_on_from_fewer():
    rerun(auto(table_of("regression"), 4))
    resumed, fresh = rerun(auto(table_of("regression"), 7)), run(auto(table_of("regression"), 7))
    assert resumed.bits() == fresh.bits()
    assert 0 < resumed.summary["trees_grown"] < fresh.summary["trees_grown"]


def test_on_noise_the_estimate_is_below_the_score_where_the_members_were_chosen():
    rng = np.random.default_rng(0)
    noise = pd.DataFrame(rng.normal(size=(400, 5))).add_prefix("c").assign(y=rng.integers(0, 2, 400))
    job = auto(noise, 20)
    job["search"] |= {"scoring": "roc_auc", "cv": 4}
    summary = run(job).summary
    assert summary["best_score"] < summary["ensemble"]["score_where_chosen"]
    assert sum(member["weight"] for member in summary["ensemble"]["members"]) == pytest.approx(1)


def test_the_report_shows_the_tuning_and_the_thresholds():
    results = run(auto(table_of("binary"), 7, {"threshold": {"maximize": "f1"}}, test_size=0.2))
    page = open_page(results.folder / "report.html")
    assert {"The best score over time", "Which parameters mattered"} <= set(page.texts["tuning"])
    assert page.tags["members"].count("tr") == 1 + len(results.summary["ensemble"]["members"])
    assert "By threshold, out of fold" in page.texts["model"]


def test_statistics_learn_rare_values_and_export():
    plain, results = run(with_statistics(ids(), "none")), run(with_statistics(ids()))
    assert results.summary["test_scores"]["roc_auc"] > plain.summary["test_scores"]["roc_auc"] + 0.05
    coppice("export", results.folder, "--output", "m.json")
    coppice("encode", results.folder, "t.parquet", "--output", "encoded.parquet")
    encoded = pd.read_parquet("encoded.parquet")
    assert {"count(user)", "mean(user)"} <= set(encoded)
    theirs = xgboost.Booster(model_file="m.json").inplace_predict(encoded.to_numpy(), validate_features=False)
    np.testing.assert_allclose(theirs, results.predict("t.parquet").proba_1, atol=1e-6)


def test_statistics_have_the_same_bits_on_any_ranks_and_the_emulated_gpu():
    job = with_statistics(ids(1200))
    job["model"]["params"]["n_estimators"] = 2
    bits = run(job).bits()
    assert run(job, ranks=3).bits() == bits
    assert run(job, ranks=2, device="cuda", program=EMULATED).bits() == bits


def test_no_label_reaches_its_own_row_or_its_fold():
    job = with_statistics(ids(effect=0)) | {
        "search": {"cv": 3, "scoring": "roc_auc", "return_train_score": True}
    }
    scores = run(job).csv("cv_results")
    assert scores.mean_test_score[0] == pytest.approx(0.5, abs=0.03)
    assert scores.mean_train_score[0] < 0.85  # a row's own label in the pairs' means would give 1


def test_no_label_reaches_its_own_group():
    table = ids(effect=50).assign(visit=lambda rows: rows.user)
    job = with_statistics(table.drop(columns="item"), "single", group="visit")
    assert run(job).csv("feature_importance").set_index("feature").splits["mean(user)"] < 3


def test_the_threshold_is_the_best_out_of_fold_and_changing_it_grows_nothing():
    model = {"params": {"n_estimators": 10, "max_depth": 2}, "threshold": {"maximize": "f1"}}
    job = {"data": saved(table_of("binary")), "model": model, "search": {"oof_predictions": True}}
    job["search"]["scoring"] = "neg_log_loss"
    results = rerun(job)
    held_out, threshold = results.csv("oof_predictions"), results.summary["threshold"]
    precision, recall, _ = metrics.precision_recall_curve(held_out.label, held_out.proba_1)
    best = np.max(2 * precision * recall / (precision + recall))
    assert metrics.f1_score(held_out.label, held_out.proba_1 > threshold) == pytest.approx(best, abs=1e-3)
    predicted = results.predict("t.parquet")
    assert (predicted.prediction == (predicted.proba_1 > threshold)).all()
    again = rerun(job, "--set", "model.threshold={maximize: precision}").summary
    assert again["threshold"] > threshold
    assert again["trees_grown"] == 0


@pytest.mark.parametrize("method", ["sigmoid", "isotonic"])
def test_calibration_restores_the_rate_and_is_exported_or_refused(method):
    table = table_of("binary")
    params = {"n_estimators": 10, "max_depth": 2, "scale_pos_weight": 30}
    results = run({"data": saved(table), "model": {"params": params, "calibration": method}}, ranks=2)
    ours = results.predict("t.parquet").proba_1
    assert ours.mean() == pytest.approx(table.y.mean(), abs=0.02)
    if method == "isotonic":
        assert "--uncalibrated" in coppice("export", results.folder, "--output", "m.json", status=2)[1]
    coppice("export", results.folder, "--output", "m.json", *["--uncalibrated"] * (method == "isotonic"))
    assert "learner" in json.loads(Path("m.json").read_text())
    theirs = xgboost.Booster(model_file="m.json").inplace_predict(table.drop(columns="y"))
    assert np.allclose(theirs, ours, atol=1e-5) == (method == "sigmoid")
