"""Early stopping, halving, out-of-fold predictions, many searches, and candidates that fail."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import sample_tables
import searches
from program import Results, coppice, refuse, run, save_job


@pytest.fixture
def job():
    return sample_tables.one_fit(sample_tables.save("d.h5", **searches.columns(600)), max_bin=32)


def with_params(job, **params):
    return job | {"model": job["model"] | {"params": job["model"]["params"] | params}}


OVERFITS = {"n_estimators": 60, "learning_rate": 0.9, "max_depth": 4, "early_stopping_rounds": 3}


@pytest.mark.parametrize(("metric", "pick"), [("logloss", np.argmin), ("auc", np.argmax)])
def test_the_model_is_cut_at_the_best_round_of_the_last_metric(job, metric, pick):
    job["data"]["validation"] = sample_tables.save("v.h5", **sample_tables.make("binary", 300, seed=1))
    stopped = run(with_params(job, **OVERFITS, eval_metric=["error", metric]), ranks=2)
    watched = stopped.csv("history")[f"validation_{metric}"]
    best = stopped.summary["best_iteration"]
    assert best == pick(watched)
    assert len(watched) == stopped.summary["trees_grown"] == best + 1 + 3
    plain = run(with_params(job, **OVERFITS | {"n_estimators": best + 1, "early_stopping_rounds": 0})).summary
    for key in ("model_digest", "validation_scores"):
        assert stopped.summary[key] == plain[key]


def test_candidates_that_stop_early_share_a_fit_and_score_as_if_alone(job):
    job = with_params(job, **OVERFITS, validation_fraction=0.3)
    job["search"] = {"grid": {"n_estimators": [1, 3, 60]}, "cv": 3, "scoring": "neg_log_loss"}
    shared, alone = run(job, ranks=2), run(job, "--set", "run.share_work=false")
    assert shared.bits() == alone.bits()
    assert shared.summary["trees_grown"] == alone.summary["trees_grown"] - 3 * (1 + 3)
    rounds = shared.csv("cv_results").filter(regex=r"split\d_rounds").to_numpy()
    assert (rounds[0] == 1).all()
    assert (rounds[1] <= 3).all()
    assert (rounds[2] < 57).all()


def test_the_rows_of_cv_validation_are_scored_but_not_watched(job):
    def rounds_with(flip):
        columns = sample_tables.make("binary", 300, seed=1)
        validation = sample_tables.save("v.h5", **columns | {"y": columns["y"] ^ flip})
        search = {"cv": "validation", "refit": False}
        results = run(
            with_params(job, **OVERFITS) | {"search": search}, "--set", f"data.validation={validation}"
        )
        return results.csv("cv_results").mean_rounds.item(), results.summary["best_score"]

    (rounds, score), (flipped_rounds, flipped_score) = rounds_with(0), rounds_with(1)
    assert rounds == flipped_rounds > 1
    assert score == pytest.approx(1 - flipped_score)


@pytest.mark.parametrize("model_type", ["boosting", "forest"])
def test_halving_continues_its_survivors_to_the_scores_of_a_plain_grid(job, model_type):
    name = "min_child_weight" if model_type == "boosting" else "min_samples_leaf"
    grid = {name: [1, 2, 4, 8, 12, 16, 24, 32, 48]}
    job = with_params(job, n_estimators=9, max_depth=3)
    job["model"]["type"] = model_type
    search = {"grid": grid, "cv": 2, "scoring": "neg_log_loss", "refit": False}
    halved = run(job | {"search": search | {"strategy": "halving"}}, ranks=2)
    full = run(job | {"search": search | {"grid": grid | {"n_estimators": [1, 3, 9]}}}).csv("cv_results")
    full = full.pivot(index=f"param_{name}", columns="param_n_estimators", values="mean_test_score")

    table = halved.csv("cv_results").set_index(f"param_{name}")
    assert halved.summary["trees_grown"] == 2 * (9 * 1 + 3 * 2 + 1 * 6)
    second = full[1].nlargest(3).index
    winner = full[3][second].idxmax()
    assert set(table.index[table.n_resources >= 3]) == set(second)
    assert halved.summary["best_params"] == {name: winner}
    assert list(table.sort_values("rank_test_score").n_resources) == [9, 3, 3] + [1] * 6
    for value, row in table.iterrows():
        assert row.mean_test_score == full.loc[value, row.n_resources]
    assert len(list((halved.folder / "checkpoint").iterdir())) == 2  # its identity and journal, but no trees


@pytest.mark.parametrize(("model_type", "ranks"), [("boosting", 3), ("forest", 1)])
def test_out_of_fold_predictions_give_the_winners_scores(job, model_type, ranks):
    job["model"]["type"] = model_type
    job["data"] |= {"keep": ["id"], "test_size": 0.1}
    job["search"] = {
        "grid": {"max_depth": [1, 4], "n_estimators": [2, 5]},
        "cv": {"folds": 3, "repeats": 2},
        "scoring": "neg_brier_score",
        "oof_predictions": True,
    }
    results = run(job, "--set", "run.predictions=parquet", ranks=ranks)
    rows = pd.read_parquet(results.folder / "oof_predictions.parquet")
    test_rows = pd.read_parquet(results.folder / "test_predictions.parquet")
    assert sorted([*rows.row, *test_rows.row, *test_rows.row]) == sorted(2 * list(range(600)))
    assert rows.row.is_monotonic_increasing
    assert (rows.id == 10 * rows.row).all()
    assert (test_rows.id == 10 * test_rows.row).all()
    winner = results.csv("cv_results").iloc[results.summary["best_index"]]
    for fold in range(6):
        own = rows[rows.fold == fold]
        brier = metrics.brier_score_loss(own.label, own.proba_1)
        assert -brier == pytest.approx(winner[f"split{fold}_test_score"], abs=1e-6)


def test_a_single_candidates_predictions_take_no_more_trees(job):
    job = with_params(job, n_estimators=4) | {"search": {"cv": 3, "oof_predictions": True, "refit": False}}
    results = run(job)
    assert (results.summary["trees_grown"], len(results.csv("oof_predictions"))) == (12, 600)
    assert not list(run(job, "--set", "run.predictions=none").folder.glob("*predictions*"))


def test_each_label_is_the_search_that_it_would_be_alone(job):
    job = with_params(job, n_estimators=3, scale_pos_weight="balanced")
    job["data"]["test_size"] = 0.2
    job["search"] = {"grid": {"max_depth": [1, 3]}, "cv": 2, "scoring": "f1"}
    together = run(job, "--set", "data.label=[z, y]", ranks=2)
    listed = together.csv("searches")
    assert list(listed.folder) == list(listed.label) == ["z", "y"]
    for row, entry in zip(listed.itertuples(), together.summary["searches"], strict=True):
        alone = run(job, "--set", f"data.label={row.label}")
        assert Results(together.folder / row.folder, "").bits() == alone.bits()
        assert entry["model_digest"] == alone.summary["model_digest"]
        assert (row.status, row.test_f1) == ("done", pytest.approx(alone.summary["test_scores"]["f1"]))


def test_values_of_for_each_get_safe_folders_and_their_own_rows():
    values = ["../up", "Case", "case", "summary.json", "checkpoint", "=1+1", "x" * 300]
    columns = sample_tables.make("regression", 700)
    frame = pd.DataFrame(columns["X"][:, :3], columns=list("abc"))
    frame.assign(y=np.arange(700) % 7 * 100 + columns["y"] / 100, site=values * 100).to_parquet("d.parquet")
    job = sample_tables.one_fit("d.parquet", n_estimators=2)
    results = run(job, "--set", "data.for_each=site", "--set", "data.test_size=0.1")
    listed = results.csv("searches")
    assert listed.folder.str.lower().nunique() == 7
    for row in listed.itertuples():
        search = Results(results.folder / row.folder, "")
        assert search.folder.resolve().parent == results.folder
        number = values.index(search.summary["for_each"]["value"])
        predictions = search.csv("test_predictions")
        assert len(predictions) == 10
        assert (predictions.row % 7 == number).all()
        assert np.allclose(predictions.prediction, 100 * number, atol=1)


def test_a_search_that_cannot_be_split_is_refused_before_any_is_trained(job):
    sample_tables.save("d.h5", **searches.columns(600), rare=(np.arange(600) == 5).astype(int))
    job["search"] = {"cv": 3, "scoring": "roc_auc"}
    assert "'rare'" in refuse(job, "--set", "data.label=[y, rare]", ranks=2)


@pytest.mark.parametrize("ranks", [1, 2])
def test_candidates_that_fail_rank_last_with_their_reasons(ranks):
    job = sample_tables.one_fit(
        sample_tables.save("d.h5", **sample_tables.make("regression", 300)), n_estimators=12, max_depth=2
    )
    job["search"] = {"grid": [{"learning_rate": [1e9, 0.3]}], "cv": 2}
    table = run(job, ranks=ranks).csv("cv_results")
    assert list(table.rank_test_score) == [2, 1]
    assert "diverged" in table.error[0]
    assert pd.isna(table.error[1])
    _, message = coppice("run", save_job(job), "--set", "search.grid={learning_rate: [1e9]}", status=2)
    assert "no candidate" in message
    assert "diverged" in message


def test_a_candidate_that_cannot_start_does_not_cost_its_batch_their_scores(job):
    job["data"]["weight"] = "w"
    job["search"] = {"grid": {"scale_pos_weight": [1, 3e38, 2]}, "cv": 2}
    results = run(with_params(job, n_estimators=2), ranks=2)
    table = results.csv("cv_results")
    assert list(table.mean_test_score.isna()) == [False, True, False]
    assert "scale_pos_weight" in table.error[1]
    assert results.summary["failed_candidates"] == 1


def test_a_failed_refit_leaves_the_scores_and_says_so():
    columns = sample_tables.make("binary", 300)
    # The heavy row is never fitted until the refit, where scale_pos_weight takes it past float32.
    folds, weights = np.where(np.arange(300) % 2, 0, -1), np.where(np.arange(300) == 299, 1e30, 1)
    job = sample_tables.one_fit(
        sample_tables.save("d.h5", **columns | {"w": weights, "f": folds}), scale_pos_weight=1e10
    )
    job["data"]["weight"] = "w"
    job["search"] = {"grid": {"n_estimators": [1, 2]}, "cv": {"column": "f"}}
    _, message = coppice("run", save_job(job), "--output", "out", ranks=2, status=2)
    results = Results(Path("out"), message)
    assert (results.summary["status"], results.summary["model_digest"]) == ("failed", None)
    assert "scale_pos_weight" in results.summary["error"]
    assert results.summary["error"] in message
    assert results.csv("cv_results").mean_test_score.notna().all()


def test_the_summary_points_out_an_edge_and_cheaper_candidates(job):
    grid = {"n_estimators": [1, 39, 40], "max_depth": [2]}
    job = with_params(job, learning_rate=0.03) | {
        "search": {"grid": grid, "cv": 4, "scoring": "neg_log_loss"}
    }
    results = run(job)
    table, summary = results.csv("cv_results"), results.summary
    folds = table.filter(regex=r"split\d_test").to_numpy()
    near = folds.mean(axis=1) >= folds[2].mean() - folds[2].std(ddof=1) / 2
    assert list(near) == [False, True, True]
    assert [(c["index"], c["relative_cost"]) for c in summary["within_one_standard_error"]] == [(1, 39 / 40)]
    assert summary["best_on_edge"] == [{"parameter": "n_estimators", "value": 40, "edge": "largest"}]
    assert "n_estimators 40 is the largest" in results.log


def test_the_log_and_the_summary_say_who_read_what():
    for part in range(2):
        sample_tables.save(f"part-{part}.h5", **sample_tables.make("binary", 300, seed=part))
    results = run(sample_tables.one_fit("part-*.h5", n_estimators=1), ranks=2)
    assert results.summary["read_by_rank"] == [
        {"rows": 300, "file_count": 1, "files": [f"part-{rank}.h5"]} for rank in range(2)
    ]
    assert "rank 1 read 300 rows from 'part-1.h5'" in results.log
