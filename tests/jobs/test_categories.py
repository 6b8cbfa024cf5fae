"""Whole jobs with categorical splits: against XGBoost, on any ranks, and on emulated CUDA."""

import numpy as np
import pandas as pd
import pytest
import xgboost

import sample_tables
from mixed_table import KINDS, mixed_job
from program import EMULATED, run


@pytest.mark.parametrize(
    ("task", "kind"), [("binary", "boosting"), ("multiclass", "forest"), ("regression", "forest")]
)
def test_ranks_and_emulated_cuda_give_the_same_bits(task, kind):
    job = mixed_job(task, kind, rows=300, n_estimators=2, max_bin=16)  # so the rarest towns are pooled
    job["data"]["test_size"] = 0.2
    expected = run(job).bits()
    assert run(job, "--threads", 2, ranks=3).bits() == expected
    for ranks in (1, 3):
        emulated = run(job, ranks=ranks, device="cuda", program=EMULATED)
        assert emulated.summary["device"] == "cuda"
        assert emulated.bits() == expected, f"{ranks} ranks"


@pytest.mark.parametrize("params", [{}, {"max_cat_to_onehot": 99}, {"max_cat_threshold": 4, "max_depth": 1}])
def test_boosting_splits_categories_as_xgboost_does(params):
    rng = np.random.default_rng(0)
    codes = rng.integers(0, [20, 3], (4000, 2))
    rows = pd.DataFrame(
        {"a": [f"a{code:02}" for code in codes[:, 0]], "b": [f"b{code}" for code in codes[:, 1]]}
    )
    y = rng.normal(size=(20, 3))[*codes.T] + rng.normal(size=20)[codes[:, 0]] + rng.normal(0, 0.1, len(rows))
    rows.assign(y=y).to_parquet("d.parquet")
    params = {"n_estimators": 3, "max_depth": 3} | params
    ours = run(sample_tables.one_fit("d.parquet", **params)).predict("d.parquet").prediction
    peer = xgboost.XGBRegressor(**params, enable_categorical=True, n_jobs=1).fit(rows.astype("category"), y)
    np.testing.assert_allclose(ours, peer.predict(rows.astype("category")), atol=1e-3)


@pytest.mark.parametrize("min_child_weight", [1, 5])
def test_rare_and_absent_categories_go_where_xgboost_sends_them(min_child_weight):
    rng = np.random.default_rng(1)
    codes, size = rng.integers(0, 150, 3000), rng.integers(0, 6, 3000)
    rows = pd.DataFrame({"shop": pd.Categorical([f"s{code:03}" for code in codes]), "size": size})
    y = 3 * (size - 2.5) + rng.normal(size=(150, 6))[codes, size]
    seen = (codes + size) % 3 != 0  # so each size lacks a third of the shops
    rows.assign(y=y)[seen].to_parquet("d.parquet", index=False)
    rows.to_parquet("all.parquet")
    params = {"n_estimators": 1, "max_depth": 4, "learning_rate": 1, "min_child_weight": min_child_weight}
    ours = run(sample_tables.one_fit("d.parquet", **params)).predict("all.parquet").prediction
    peer = xgboost.XGBRegressor(**params, enable_categorical=True, n_jobs=1).fit(rows[seen], y[seen])
    np.testing.assert_allclose(ours, peer.predict(rows), atol=1e-3)


@pytest.mark.parametrize("kind", KINDS)
def test_one_split_separates_scattered_categories_and_unseen_ones_follow_most_rows(kind):
    rows = pd.DataFrame(
        {"town": [f"t{i % 30:02}" for i in range(600)], "y": [i % 3 == 1 for i in range(600)]}
    )
    rows.to_csv("d.csv", index=False)
    params = {"learning_rate": 1} if kind == "boosting" else {}
    fitted = run(sample_tables.one_fit("d.csv", kind, n_estimators=1, max_depth=1, **params))
    pd.concat([rows, pd.DataFrame({"town": ["Elsewhere"], "y": [False]})]).to_csv("new.csv", index=False)
    assert list(fitted.predict("new.csv").prediction) == [*rows.y, False]
