"""The tutorial, the recipes and the examples that open other pages, followed as they are written."""

import json
import re
import shlex
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from program import ROOT, Results, coppice, launch, run


def text_of(page):
    return (ROOT / "docs" / page).read_text()


def follow(text):
    """Runs the blocks in order, and saves each job under the name in its first line.

    Returns what the Python blocks printed.
    """
    printed = ""
    for language, block in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            printed += launch([sys.executable, "-c", block])[0]
        elif language == "yaml":
            Path(block.splitlines()[0].removeprefix("# ")).write_text(block)
        else:
            for line in block.splitlines():
                program, *arguments = shlex.split(line, comments=True)
                assert program == "coppice"
                coppice(*arguments)
    return printed


def follow_recipe(heading):
    return follow(text_of("recipes.md").split(f"\n## {heading}\n")[1].split("\n## ")[0])


def results_of(name):
    return Results(Path("runs", name), "")


def test_the_tutorial_works_as_written():
    follow(text_of("tutorial.md"))
    summary = results_of("job").summary
    assert summary["test_scores"]["r2"] > 0.2
    assert summary["trees_grown"] <= 2 * 4 * 200 + 200
    predicted = pd.read_csv("predictions.csv")
    assert list(predicted.patient) == list(range(400, 442))
    np.testing.assert_allclose(predicted.filter(like="shap_").sum(axis=1), predicted.prediction, rtol=1e-4)
    assert "learner" in json.loads(Path("model.json").read_text())
    assert pd.read_parquet("encoded.parquet").shape == (42, 10)


@pytest.mark.parametrize(
    "page", ["tuning.md", "search.md", "scoring.md", "training.md", "output.md", "migrating.md"]
)
def test_a_page_opens_with_an_example_that_runs(page):
    Path("inputs").symlink_to(ROOT / "inputs")
    follow(text_of(page).split("\n## ")[0])
    (folder,) = Path("runs").iterdir()
    assert results_of(folder.name).summary["test_scores"]["accuracy"] > 0.9


def test_the_recipe_for_rare_positives_finds_them():
    threshold = float(follow_recipe("Rare positives").split()[-1])
    results = results_of("fraud")
    tested = results.csv("test_predictions")
    is_fraud, alarm = tested.label == "fraud", tested.proba_fraud > threshold
    assert 0.015 < is_fraud.mean() < 0.025
    assert results.summary["test_scores"]["average_precision"] > 10 * is_fraud.mean()
    assert "validation_average_precision" in results.csv("history")
    assert alarm[is_fraud].mean() == pytest.approx(0.8, abs=0.15)
    assert alarm.mean() < 0.15


def test_the_forecast_beats_last_weeks_sales_on_the_latest_days():
    model_error, naive_error = (float(line.split()[-1]) for line in follow_recipe("Forecasting").splitlines())
    assert model_error < naive_error / 2
    days = pd.read_parquet("sales.parquet").day
    first_tested = pd.to_datetime(results_of("sales").csv("test_predictions").day).min()
    assert results_of("sales").summary["rows"]["train"] == (days < first_tested).sum()
    assert results_of("sales-all").summary["rows"]["train"] == len(days)
    forecast = pd.read_csv("forecast.csv", parse_dates=["day"])
    assert len(forecast) == 7 * 6
    assert forecast.day.min() > days.max()
    assert forecast.groupby("shop").prediction.mean().idxmax() == "F"


def test_the_recipe_for_many_labels_tunes_each_on_its_own_rows():
    follow_recipe("Many labels")
    labels = ["liver", "heart", "skin"]
    searches = results_of("assays").csv("searches")
    assert list(searches.label) == labels
    assert searches.test_roc_auc.min() > 0.85
    heart = results_of("assays/heart").summary
    assert heart["best_params"] == {"max_depth": 4}
    assert heart["n_features"] == 8
    assert heart["rows"]["left_out"] == pd.read_parquet("compounds.parquet").heart.isna().sum()
    predicted = pd.read_csv("activity.csv")
    assert list(predicted.compound) == list(range(2900, 3000))
    assert predicted[[f"{label}_proba_1" for label in labels]].notna().all(axis=None)


def test_a_train_and_test_pair_becomes_a_submission():
    follow_recipe("A train and test pair")
    results = results_of("churn")
    assert results.summary["best_score"] > 0.8
    assert results.summary["n_features"] == 4
    assert sorted(results.csv("oof_predictions").id) == list(range(2000))
    test, submission = pd.read_csv("test.csv"), pd.read_csv("submission.csv")
    assert list(submission) == ["id", "churned"]
    assert submission.id.equals(test.id)
    true_log_odds = 1.5 * (test.plan == "basic") - 0.07 * test.months + 0.7 * test.calls
    assert submission.churned.corr(true_log_odds, method="spearman") > 0.9


def example_scores(name, trials=2):
    """Of the job in inputs/ that tunes on a recipe's table."""
    return run(ROOT / f"inputs/{name}.yaml", "--set", f"search.n_iter={trials}").summary["test_scores"]


def test_the_recipe_for_claims_gives_yearly_rates_that_rise_with_the_level():
    follow_recipe("Claim frequency")
    rates = pd.read_csv("rates.csv")
    assert rates.prediction.is_monotonic_increasing
    np.testing.assert_allclose(rates.prediction, 0.1 * np.exp(0.06 * rates.bonus_level), rtol=0.35)
    scorer = "neg_mean_poisson_deviance"
    assert example_scores("claims")[scorer] > 1.02 * results_of("claims").summary["test_scores"][scorer]


def test_the_recipe_for_intervals_covers_four_prices_in_five():
    assert float(follow_recipe("Price intervals").split()[-1]) == pytest.approx(0.8, abs=0.04)
    scorer = "neg_mean_pinball_loss"
    assert (
        example_scores("intervals", 9)[scorer] > 1.05 * results_of("intervals").summary["test_scores"][scorer]
    )


def test_the_recipe_for_ranking_puts_the_best_results_first():
    follow_recipe("Ranking")
    assert results_of("ranking").summary["test_scores"]["ndcg@5"] > 0.8
    assert example_scores("ranking")["ndcg@5"] > 0.8
