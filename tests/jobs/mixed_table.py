"""A seeded table with categories, missing values and infinities, and its exported models in XGBoost."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import xgboost

from program import ROOT, coppice, run

TOWNS = np.array(
    ["Åre", "Bern, BE", 'Cork "city"', "Den\nHaag", "a\\u0041", "=1+1", *(f"t{i}" for i in range(14))]
)
TASKS = ["binary", "multiclass", "regression"]
KINDS = ["boosting", "forest"]


def mixed_rows(task, rows=600, seed=0):
    rng = np.random.default_rng(seed)
    town, zip_code, size = rng.integers(0, len(TOWNS), rows), rng.integers(0, 12, rows), rng.normal(size=rows)
    tier, flag = rng.integers(0, 3, rows), rng.choice([-np.inf, 0, 1, np.inf, np.nan], rows)
    gaps = rng.random((3, rows)) < 0.1
    signal = 2 * (town % 3 == 1) - (zip_code % 4 == 2) + size + (tier == 1) + rng.normal(0, 0.3, rows)
    signal += 3 * gaps[0] - 2 * gaps[1] + 2 * np.isnan(flag) + np.isinf(flag)
    labels = {
        "binary": np.where(signal > 1.5, "bad", "good"),
        "multiclass": np.array(["low", "mid", "top"])[np.searchsorted([0.5, 2.5], signal)],
        "regression": 100 + signal,
    }
    return pd.DataFrame(
        {
            "town": pd.Series(TOWNS[town]).mask(gaps[0]),
            "size[m]": np.where(gaps[1], -999, size).astype("float32"),
            "zip": np.where(gaps[2], np.nan, zip_code / 10).astype("float32"),
            "size_m_": flag.astype("float32"),
            "tier\t<b>": np.array(["gold", "iron", "tin"])[tier],
            "y": labels[task],
        }
    )


def mixed_job(task, kind, path="mixed.parquet", rows=600, **params):
    mixed_rows(task, rows).to_parquet(path)
    data = {"train": path, "categorical": ["zip"], "missing": [-999]}
    return {
        "data": data | ({"positive_label": "bad"} if task == "binary" else {}),
        "model": {"type": kind, "task": task, "params": {"n_estimators": 4, "max_depth": 6} | params},
    }


def doc_snippets():
    return re.findall(r"```python\n(.*?)```", (ROOT / "docs/export.md").read_text(), re.DOTALL)


class Exported:
    """A fit, and new rows as coppice and XGBoost each take them. Some of their categories are unseen."""

    def __init__(self, task, kind, **params):
        self.fitted = run(mixed_job(task, kind, **params))
        coppice("export", self.fitted.folder, "--output", "model.json")
        self.booster = xgboost.Booster(model_file="model.json")
        rows = mixed_rows(task, 150, seed=1)
        rows.loc[::9, "town"], rows.loc[::11, "zip"] = "Elsewhere", 7
        rows.to_parquet("new.parquet")
        self.new = Path("new.parquet")
        coppice("encode", self.fitted.folder, self.new, "--output", "encoded.parquet")
        self.x = pd.read_parquet("encoded.parquet").to_numpy()
        self.columns = {"binary": ["proba_bad"], "regression": ["prediction"]}.get(
            task, ["proba_low", "proba_mid", "proba_top"]
        )

    def matrix(self, rows=slice(None)):
        return xgboost.DMatrix(
            self.x[rows],
            feature_names=self.booster.feature_names,
            feature_types=self.booster.feature_types,
            enable_categorical=True,
        )
