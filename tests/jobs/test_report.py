"""report.html and feature_importance.csv."""

import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from browser import open_page
from program import COPPICE, HANG_SECONDS, MPI_ON_THIS_MACHINE, coppice, run, save_job

SECTIONS = ["winner", "leaderboard", "parameters", "model", "features", "ranks"]
MARKUP = "</script><!--<img src=x onerror=alert(1)>"


def table(rows=600):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.normal(size=rows), "b": rng.normal(size=rows), "flat": 1.0})
    frame["town"] = rng.choice(["north", "south", "west"], rows)
    frame["value"] = 2 * frame.a + (frame.town == "west") + rng.normal(size=rows)
    frame.loc[::9, "b"] = np.nan
    return frame


def data_of(folder):
    text = (folder / "report.html").read_text()
    return json.loads(re.search(r'type="application/json">(.*?)</script>', text)[1])


def watched(text, name):
    """A copy of the page that notes its timer instead of setting it."""
    spy = (
        "<script>setTimeout = (work, delay) => { document.body.dataset.timer = `${delay} ${work}`; }</script>"
    )
    Path(name).write_text(text.replace("<body>", "<body>" + spy))
    return name


def small_job(frame, **data):
    frame.to_parquet("d.parquet")
    return {"data": {"train": "d.parquet", "test_size": 0.3} | data, "model": {"params": {"n_estimators": 6}}}


def test_a_search_is_drawn_and_users_text_stays_text():
    frame = table().rename(columns={"a": MARKUP, "b": "=1+1"})
    frame["y"] = np.where(frame.pop("value") > 0, "<b>up", "down")
    grid = {"max_depth": [1, 2, 3], "learning_rate": [0.1, 0.5]}
    job = small_job(frame) | {"search": {"grid": grid, "cv": 3, "return_train_score": True}}
    results = run(job, ranks=2)
    page = open_page(results.folder / "report.html")
    assert page.texts["state"] == ["done"]
    assert all(name in page.texts for name in SECTIONS)
    assert not {"img", "b"} & set(page.tags["model"] + page.tags["features"])
    assert any(text.startswith(MARKUP) for text in page.texts["features"])
    assert "<b>up" in page.texts["model"]
    assert any(text.startswith(f"{results.summary['best_score']:.4f} ±") for text in page.texts["winner"])
    assert page.tags["rank-list"].count("tr") == 3
    assert "'=1+1" in list(results.csv("feature_importance").feature)

    by_depth = open_page(results.folder / "report.html", "candidates-column=2&candidates-direction=-1")
    body = by_depth.markup[by_depth.markup.index("<tbody>") :]
    assert re.findall(r"<tr[^>]*><td>\d+</td><td>[^<]*</td><td>(\d)</td>", body)[:6] == list("332211")


def test_curves_and_the_confusion_matrix_are_those_of_the_test_rows():
    frame = table(3000)
    frame["y"], frame["w"] = frame.pop("value") > 1, np.tile([0.5, 1, 3], 1000)
    job = small_job(frame, weight="w", keep=["w"])
    results = run(job, ranks=3)
    rows, test = results.csv("test_predictions"), data_of(results.folder)["searches"][0]["test"]
    expected = metrics.confusion_matrix(rows.label, rows.prediction, sample_weight=rows.w)
    assert test["confusion"]["weights"] == list(expected.ravel())
    false_rate, recall, precision, _threshold = np.transpose(test["curves"][0]["points"])
    assert np.trapezoid(recall, false_rate) == pytest.approx(
        results.summary["test_scores"]["roc_auc"], abs=2e-3
    )
    assert precision[-1] == pytest.approx(np.average(rows.label, weights=rows.w), abs=1e-4)
    alone = run(job)
    assert data_of(alone.folder)["searches"] == data_of(results.folder)["searches"]


@pytest.mark.parametrize("kind", ["boosting", "forest"])
def test_importance_is_the_mean_of_the_shap_values(kind):
    table(60).to_parquet("d.parquet")  # so few rows that the sample is all of them
    model = {"type": kind, "params": {"n_estimators": 5}}
    results = run({"data": {"train": "d.parquet", "label": "value"}, "model": model}, ranks=2)
    coppice("predict", results.folder, "d.parquet", "--shap", "--output", "shap.csv")
    shap = pd.read_csv("shap.csv").filter(like="shap_").drop(columns="shap_bias")
    importance = results.csv("feature_importance").set_index("feature")
    np.testing.assert_allclose(importance.mean_abs_shap, shap.abs().mean(), rtol=1e-5)
    assert importance.total_gain.idxmax() == "a"
    assert not importance.loc["flat"].any()


def test_many_labels_of_every_task_each_get_their_view():
    frame = table()
    frame["size"] = pd.cut(frame.value, [-99, -1, 1, 99], labels=["low", "middle", "high"]).astype(str)
    results = run(small_job(frame, label=["size", "value"]))
    classes = open_page(results.folder / "report.html")
    assert {"size", "value"} <= set(classes.texts["searches"])
    assert {"Confusion matrix", "middle"} <= set(classes.texts["model"])
    values = open_page(results.folder / "report.html", "search=1")
    assert "Predicted against actual, on the test rows" in values.texts["model"]


def test_a_running_job_keeps_its_page_current_and_a_stopped_one_says_so():
    job = small_job(table(), label="value") | {"search": {"grid": {"gamma": [0, 1]}, "cv": 2}}
    job["model"]["params"] = {"n_estimators": 10**9, "max_depth": 1}
    command = [COPPICE, "run", save_job(job), "--output", "out", "--quiet", "--threads", "1"]
    with subprocess.Popen(
        command, env=os.environ | MPI_ON_THIS_MACHINE, stderr=subprocess.DEVNULL
    ) as process:
        try:
            deadline = time.monotonic() + HANG_SECONDS
            while (
                not Path("out/report.html").exists()
                and process.poll() is None
                and time.monotonic() < deadline
            ):
                time.sleep(0.1)
            text = Path("out/report.html").read_text()
            process.send_signal(signal.SIGUSR1)
            assert process.wait(HANG_SECONDS) == 75
        finally:
            process.kill()
    running = open_page(watched(text, "running.html"))
    assert running.texts["state"] == ["running"]
    assert running.texts["progress"][0].startswith("Search")
    assert re.search(r'data-timer="[\d.]+ \(\) =&gt; location.reload\(\)"', running.markup)
    stopped = open_page(watched(Path("out/report.html").read_text(), "stopped.html"))
    assert stopped.texts["state"] == ["stopped"]
    assert "data-timer" not in stopped.markup


def test_a_failed_job_says_why_and_keeps_its_leaderboard():
    frame = table()
    frame["wild"] = frame.value * 1e30
    job = small_job(frame, label=["value", "wild"]) | {
        "search": {"grid": {"learning_rate": [30, 50]}, "cv": 2}
    }
    coppice("run", save_job(job), "--output", "out", "--set", "model.task=regression", status=2)
    page = open_page("out/report.html", "search=1")
    assert page.texts["state"] == ["failed"]
    assert any("diverged" in text for text in page.texts["leaderboard"])
    assert {"done", "failed"} <= set(page.texts["searches"])
