"""coppice predict: its inputs, its three formats, SHAP values and folders of searches."""

import shutil
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from program import COPPICE, MPIRUN, coppice, launch, run, save_job


def table(rows=600):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "id": range(rows),
            "a": rng.normal(size=rows).round(1),
            "town": rng.choice(["Åre", "Bern", "=Cork"], rows),
        }
    )
    return frame.assign(y=((frame.a > 0) ^ (frame.town == "Bern")).astype(int))


def fit(frame, model=None, **data):
    frame.to_parquet("train.parquet")
    data = {"train": "train.parquet", "drop": ["id"]} | data
    return run({"data": data, "model": {"params": {"n_estimators": 5}} | (model or {})}).folder


def predict(model, data, *flags, ranks=1):
    coppice("predict", model, data, "--output", "p.parquet", *flags, ranks=ranks)
    return pd.read_parquet("p.parquet")


def test_the_three_formats_hold_the_same_predictions():
    rows = table()
    model = fit(rows)
    odd = {"a/b": [1, None], "big": [2**60 + 1, None], "flag": [True, False]}
    stored = pa.table(rows.to_dict("list") | {name: pair * 300 for name, pair in odd.items()})
    pq.write_table(stored, "new.parquet", row_group_size=70)
    kept = ["id", "town", *odd]
    flags = [word for name in kept for word in ("--keep", name)]
    exact = predict(model, "new.parquet", *flags, ranks=3)
    assert list(exact) == [*kept, "prediction", "proba_0", "proba_1"]
    assert pq.read_table("p.parquet", columns=kept) == stored.select(kept)
    assert list(exact.prediction) == list(rows.y)

    coppice("predict", model, "new.parquet", "--output", "p.csv", *flags, ranks=2)
    text = pd.read_csv("p.csv")
    pd.testing.assert_frame_equal(text, exact.replace("=Cork", "'=Cork"))

    coppice("predict", model, "new.parquet", "--output", "p.h5", "--keep", "a", *flags)
    with h5py.File("p.h5") as file:
        assert list(file) == ["a", *(name.replace("/", "%2F") for name in exact)]
        for name in ("id", "a/b", "flag", "prediction", "proba_1"):
            np.testing.assert_array_equal(file[name.replace("/", "%2F")], exact[name].to_numpy(), strict=True)
        assert list(file["big"].asstr()[:2]) == [str(2**60 + 1), ""]
    pd.testing.assert_frame_equal(
        predict(model, "p.h5", *flags).drop(columns="big"), exact.drop(columns="big")
    )


def test_files_on_node_local_disks_keep_their_order():
    rows = table()
    model = fit(rows)
    for part, node in enumerate([1, 1, 0, 1, 2, 0]):
        Path(f"node{node}/new").mkdir(parents=True, exist_ok=True)
        rows[100 * part : 100 * part + 100].to_parquet(f"node{node}/new/{part}.parquet", row_group_size=30)
    command = [COPPICE, "predict", model, "new", "--keep", "id", "--output", "p.parquet"]
    ranks = [[":", "-n", 1, "--wdir", Path(f"node{node}").resolve(), *command] for node in range(3)]
    launch(MPIRUN + [word for rank in ranks for word in rank][1:])
    assert pd.read_parquet("node0/p.parquet").equals(predict(model, "train.parquet", "--keep", "id"))


def test_the_model_gives_its_missing_values_but_only_a_job_gives_sql():
    rows = table().assign(a=lambda frame: frame.a.where(frame.id % 5 > 0, -999))
    rows.to_csv("d.csv.gz", header=False, index=False, sep="|")
    sql = "SELECT * FROM part WHERE id < 500"
    data = {"train": "d.csv.gz", "drop": ["id"], "missing": [-999], "sql_per_file": sql}
    job = save_job({"data": data | {"csv": {"header": False, "columns": list(rows)}}})
    model = run(job).folder
    rows.replace(-999, np.nan).to_parquet("clean.parquet")
    expected = predict(model, "clean.parquet", "--after-sql")
    assert predict(model, job).equals(expected[:500])
    # The query may have moved columns, so the names of what it read do not hold for what it gave.
    _, error = coppice("predict", model, "d.csv.gz", "--after-sql", "--output", "p.csv", status=2)
    assert "has no columns" in error
    named = ["--after-sql", "--set", f"data.csv.columns={list(rows)}"]
    assert predict(model, "d.csv.gz", *named, ranks=2).equals(expected)
    assert not predict(model, "d.csv.gz", *named, "--set", "data.missing=[]").equals(expected)


@pytest.mark.parametrize("classes", [2, 3])
def test_shap_values_add_up_to_a_forests_probabilities(classes):
    rows = table().assign(y=lambda frame: (frame.y + (frame.a > 1)) % classes)
    model = fit(rows, {"type": "forest", "task": "binary" if classes == 2 else "multiclass"})
    found = predict(model, "train.parquet", "--shap", ranks=2)
    for prefix, column in (
        {"shap_": 1}.items() if classes == 2 else {f"shap_{k}_": k for k in range(3)}.items()
    ):
        values = found[[prefix + name for name in ("a", "town", "bias")]]
        np.testing.assert_allclose(values.sum(axis=1), found[f"proba_{column}"], atol=1e-5)
        assert values.iloc[:, 2].nunique() == 1


def test_a_folder_gives_each_label_its_columns_and_each_row_its_model():
    rows = table().assign(z=lambda frame: frame.a**2, site=["x", "../y"] * 300)
    rows["y"] = np.where(rows.y == 1, "hit", np.where(rows.site == "x", "miss", "near"))
    folder = fit(rows, label=["y", "z"], for_each="site")
    rows.loc[:2, "site"] = ["unknown", None, "unknown"]
    rows.to_parquet("new.parquet")
    printed = coppice("predict", folder, "new.parquet", "--output", "all.parquet", ranks=2)
    together = pd.read_parquet("all.parquet")
    assert list(together) == ["y_prediction", "y_proba_hit", "y_proba_miss", "y_proba_near", "z_prediction"]
    assert together[:3].isna().all(axis=None)
    assert "3 rows whose value of 'site'" in printed[1]
    assert list(together.y_prediction[3:]) == list(rows.y[3:])

    matches = pd.Series(0, rows.index)
    for subfolder in pd.read_csv(folder / "searches.csv").folder:
        alone = predict(folder / subfolder, "new.parquet")
        alone = alone.add_prefix("y_" if "proba_hit" in alone else "z_")
        same = (together[alone.columns] == alone).all(axis=1)
        assert set(rows.index[same]) in [set(rows.index[rows.site == site]) for site in ("x", "../y")]
        matches += same
    assert (matches[3:] == 2).all()


def test_a_refused_command_leaves_the_output_as_it_was():
    model = fit(table().assign(bias=1.0))
    shutil.copy("train.parquet", "old.parquet")
    before = {path: path.read_bytes() for path in Path().glob("*.*")}
    for output, flags, cause in [
        ("p.txt", [], ".csv, .h5 or .parquet"),
        ("train.parquet", [], "would replace"),
        ("nowhere/p.csv", [], "folder that exists"),
        ("old.parquet", ["--keep", "proba_1"], "two columns called 'proba_1'"),
        ("old.parquet", ["--shap"], "two columns called 'shap_bias'"),
        ("old.parquet", ["--keep", "twon"], "did you mean 'town'"),
        ("old.parquet", ["--set", "data.drop=[a]"], "does not apply"),
    ]:
        assert cause in coppice("predict", model, "train.parquet", "--output", output, *flags, status=2)[1]
    assert {path: path.read_bytes() for path in Path().glob("*.*")} == before
