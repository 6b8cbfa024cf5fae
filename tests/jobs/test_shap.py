"""`predict --shap` against XGBoost. tests/model/shap_test.cpp checks it against Shapley's definition."""

import numpy as np
import pandas as pd
import pytest

from mixed_table import KINDS, TASKS, Exported
from program import coppice


def explain(model, *flags, ranks=1):
    coppice(
        "predict", model.fitted.folder, model.new, "--output", "shap.parquet", "--shap", *flags, ranks=ranks
    )
    return pd.read_parquet("shap.parquet")


def values_by_output(table, model):
    """[row][output][feature, and last the bias]"""
    return table.filter(like="shap_").to_numpy("float64").reshape(len(table), len(model.columns), -1)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("task", TASKS)
def test_values_are_xgboosts_and_add_up(task, kind):
    model = Exported(task, kind, max_depth=None if kind == "forest" else 6)
    table = explain(model)
    ours = values_by_output(table, model)
    theirs = model.booster.predict(model.matrix(), pred_contribs=True)
    np.testing.assert_allclose(ours, theirs.reshape(ours.shape), rtol=1e-5, atol=1e-4)

    sums = ours.sum(axis=2)
    if kind == "boosting" and task == "binary":
        sums = 1 / (1 + np.exp(-sums))
    if kind == "boosting" and task == "multiclass":
        sums = np.exp(sums) / np.exp(sums).sum(axis=1, keepdims=True)
    np.testing.assert_allclose(sums, table[model.columns], rtol=1e-6, atol=1e-6)


def test_ranks_and_threads_change_no_bit():
    model = Exported("multiclass", "forest")
    assert explain(model, "--threads", 1).equals(explain(model, "--threads", 2, ranks=3))
