"""A search of data.for_each costs by its own rows, and gives what it would give among all rows."""

import numpy as np
import pandas as pd
import pytest

import sample_tables
from program import EMULATED, Results, run

SHOPS = ["mixed", "most", "together"]
SHUFFLED = {"folds": 2, "shuffle": True}
# name: (table, model type, params, data keys, folds)
CASES = {
    "boosting": (
        "binary",
        "boosting",
        {"subsample": 0.7, "early_stopping_rounds": 2},
        {"weight": "w"},
        SHUFFLED,
    ),
    "forest": ("multiclass", "forest", {"oob_score": True}, {"test": "test.parquet"}, 2),
    "sparse": ("sparse", "forest", {"max_depth": 6}, {"group": "g"}, 2),
    "time": ("regression", "boosting", {}, {"time": "t"}, {"kind": "time", "folds": 2}),
}


def save_shops(path, kind, rows, seed):
    """One shop's rows are mixed with the largest's, and one's lie together. Each has its own label too."""
    columns = sample_tables.make(kind, rows, seed)
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(columns["X"]).add_prefix("x").assign(y=columns["y"], w=columns["w"])
    frame = frame.iloc[rng.permutation(rows)].reset_index(drop=True)
    shop = np.where(frame.index < rows // 5, "together", rng.choice(["mixed", "most"], rows, p=[0.3, 0.7]))
    frame = frame.assign(
        shop=shop, g=rng.integers(0, 40, rows), t=rng.random(rows), id=frame.index.map("row {}".format)
    )
    own = {name: frame.y.where(frame.shop == name).convert_dtypes(convert_floating=False) for name in SHOPS}
    frame.assign(**own).to_parquet(path)


def jobs_for(case):
    """The job with for_each, and the same searches as a list of labels, which are masks over all rows."""
    kind, model_type, params, keys, cv = CASES[case]
    save_shops("train.parquet", kind, 2000, 0)
    save_shops("test.parquet", kind, 300, 1)
    data = {"train": "train.parquet", "features": ["x*"], "keep": ["id"], **keys}
    data |= {} if "test" in keys else {"test_size": 0.2}
    task = {"sparse": "binary"}.get(kind, kind)
    job = sample_tables.one_fit("train.parquet", model_type, task, **params) | {
        "search": {"grid": {"n_estimators": [3, 4]}, "cv": cv, "oof_predictions": True}
    }
    return job | {"data": data | {"label": "y", "for_each": "shop"}}, job | {"data": data | {"label": SHOPS}}


def bits_by_shop(results):
    return {shop: Results(results.folder / shop, "").bits() for shop in SHOPS}


@pytest.mark.parametrize("case", CASES)
def test_a_search_gives_what_a_mask_over_all_rows_gives(case):
    for_each, masked = jobs_for(case)
    expected = bits_by_shop(run(masked))
    assert bits_by_shop(run(for_each, "--threads", 2)) == expected
    assert bits_by_shop(run(for_each, "--threads", 1, ranks=3)) == expected


def test_teams_and_the_emulated_gpu_give_the_same():
    job, _ = jobs_for("boosting")
    expected = bits_by_shop(run(job))
    assert bits_by_shop(run(job, "--threads", 1, "--set", "run.ranks_per_fit=2", ranks=4)) == expected
    assert bits_by_shop(run(job, device="cuda", program=EMULATED)) == expected


def many_shops(rows, shops, classes):
    rng = np.random.default_rng(0)
    columns = {"x": rng.random(rows), "y": rng.integers(0, classes, rows), "shop": np.arange(rows) % shops}
    pd.DataFrame(columns).to_parquet("shops.parquet")
    job = sample_tables.one_fit("shops.parquet", task="multiclass", n_estimators=1, max_depth=1)
    job["data"]["for_each"] = "shop"
    return job


def test_a_fit_holds_margins_for_its_own_rows_alone():
    rows, classes = 200_000, 100
    peaks = [
        run(many_shops(rows, 20, count), "--threads", 1).summary["peak_memory_bytes"][0]
        for count in (3, classes)
    ]
    assert peaks[1] - peaks[0] < rows * classes * 4 / 4


def test_ranks_do_not_exchange_a_message_for_each_row_to_deal_folds():
    def gathered_bytes(rows):
        job = many_shops(rows, 4, 3) | {"search": {"grid": {"max_depth": [1]}, "cv": 2, "refit": False}}
        pd.read_parquet("shops.parquet").assign(x=np.arange(rows) % 7).to_parquet("shops.parquet")
        return run(job, "--threads", 1, ranks=2).summary["communication"]["gathered_bytes"]

    assert gathered_bytes(40_000) < 2 * gathered_bytes(4000)


def test_a_searchs_summary_has_no_warning_about_another_search():
    job = many_shops(300, 3, 3)
    frame = pd.read_parquet("shops.parquet")
    frame[frame.y != frame.shop].to_parquet("shops.parquet")
    results = run(job)
    lacking = [warning for warning in results.summary["warnings"] if "no training row" in warning]
    assert len(lacking) == 3
    for shop in range(3):
        own = Results(results.folder / str(shop), "").summary["warnings"]
        assert [warning for warning in own if warning in lacking] == [lacking[shop]]
