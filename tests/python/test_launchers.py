"""The same search under mpirun, and on a real Slurm."""

import json
import os
import pickle
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.model_selection import ShuffleSplit

import coppice
from cluster import Job, wait_for
from faults import is_paused, pause_in_training
from frames import GRID, every_type, numbers
from program import COPPICE, HANG_SECONDS

AWKWARD = "it's $(touch hacked) ${HOME} `x` *%j; dir"


def mpirun(**more):
    return coppice.Mpirun(2, COPPICE, ["--oversubscribe"], **more)


def assert_same(here, there, X):
    assert here.best_estimator_.model_digest_ == there.best_estimator_.model_digest_
    assert (here.predict(X) == there.predict(X)).all()
    for name, values in here.cv_results_.items():
        assert name.endswith("_time") or list(values) == list(there.cv_results_[name]), name


CASES = {
    "frame": every_type,
    "arrow": lambda: (pa.table(every_type()[0]), every_type()[1]),
    "array": lambda: (numbers()[0], numbers()[1] == 1),
    "sparse": lambda: (sparse.csr_array(numbers()[0]), np.array(["a b", "c"])[numbers()[1]]),
    "sparse frame": lambda: (pd.DataFrame(numbers()[0]).astype(pd.SparseDtype("float32", 0)), numbers()[1]),
    "objects": lambda: (every_type()[0][["town", "real"]].to_numpy(), every_type()[1]),
}


@pytest.mark.parametrize("case", CASES)
def test_mpirun_gives_the_same_bits_and_leaves_nothing(case):
    X, y = CASES[case]()
    how = {
        "cv": 3,
        "scoring": ["accuracy", "balanced_accuracy", "roc_auc"],
        "refit": "roc_auc",
        "return_train_score": True,
    }
    here, there = (
        coppice.GridSearchCV(coppice.BoostingClassifier(), GRID, launcher=launcher, **how).fit(X, y)
        for launcher in (None, mpirun(folder=AWKWARD))
    )
    assert_same(here, there, X)
    assert here.best_estimator_.evals_result() == there.best_estimator_.evals_result()
    assert not list(Path().iterdir())


def test_any_splitter_weights_and_an_eval_set_travel():
    X, y = numbers(400)
    fit = {"sample_weight": 1.0 + y[:300], "eval_set": [(X[300:], y[300:])]}
    model, cv = (
        coppice.BoostingClassifier(early_stopping_rounds=2),
        ShuffleSplit(2, train_size=0.6, random_state=0),
    )
    here, there = (
        coppice.GridSearchCV(model, GRID, cv=cv, **how).fit(X[:300], y[:300], **fit)
        for how in ({}, {"launcher": mpirun(), "output": AWKWARD})
    )
    assert_same(here, there, X)
    assert json.loads(Path(AWKWARD, "summary.json").read_text())["ranks"] == 2
    assert coppice.load(AWKWARD).model_digest_ == here.best_estimator_.model_digest_


def test_what_goes_wrong_there_is_raised_here():
    X, y = numbers()
    search = coppice.GridSearchCV(coppice.BoostingClassifier(), GRID, launcher=mpirun())
    with pytest.raises(ValueError, match="Python"):
        search.set_params(scoring=lambda *_: 0).fit(X, y)
    with pytest.raises(ValueError, match="1000 folds"):
        search.set_params(scoring=None, cv=1000).fit(X, y)
    with pytest.raises(FileNotFoundError, match="program="):
        search.set_params(launcher=coppice.Mpirun(2, "nowhere")).fit(X, y)


NOTEBOOK = """
import pickle, sys
search, X, y = pickle.load(open("search.pickle", "rb"))
pickle.dump(search.fit(X, y), open("fitted.pickle", "wb"))
"""


def test_a_slurm_job_outlives_its_notebook_and_a_requeue(slurm):
    X, y = numbers()
    grid = {"max_depth": [2, 3], "learning_rate": list(np.linspace(0.1, 0.3, 15))}
    search = coppice.GridSearchCV(coppice.BoostingClassifier(n_estimators=5), grid, cv=2)
    launcher = coppice.Slurm(nodes=2, time="10m", ranks_per_node=1, cpus_per_rank=1, program=COPPICE)
    Path("search.pickle").write_bytes(
        pickle.dumps((search.set_params(launcher=launcher, output=AWKWARD), X, y))
    )

    def notebook(**more):
        environment = slurm.environment | {"SLURM_MEM_PER_NODE": "999999"} | more
        return subprocess.Popen([*slurm.enter, sys.executable, "-c", NOTEBOOK], env=environment)

    def numbers_of_jobs():
        return slurm.call("squeue", "--noheader", "--states=all", "--format=%i").stdout.split()

    with notebook(**pause_in_training(AWKWARD)) as first:
        wait_for(lambda: is_paused() or first.poll() is not None, "the pause")
        first.kill()
    [number] = numbers_of_jobs()
    with notebook() as second:
        slurm.call("scancel", "--signal=USR1", number)
        assert Job(slurm, number).wait() == ("COMPLETED", 0, 1)
        assert second.wait(HANG_SECONDS) == 0
    with notebook() as third:
        assert third.wait(HANG_SECONDS) == 0
    assert numbers_of_jobs() == [number]
    there = pickle.loads(Path("fitted.pickle").read_bytes())
    assert_same(search.set_params(launcher=None, output=None).fit(X, y), there, X)
    assert not list(Path().rglob("hacked"))


def test_ctrl_c_cancels_the_slurm_job(slurm):
    launcher = coppice.Slurm(2, 4, program=COPPICE, args=["--hold"])
    search = coppice.GridSearchCV(coppice.BoostingClassifier(), GRID, launcher=launcher)
    Path("search.pickle").write_bytes(pickle.dumps((search, *numbers())))
    with subprocess.Popen([*slurm.enter, sys.executable, "-c", NOTEBOOK], env=slurm.environment) as notebook:
        job = Job(
            slurm,
            wait_for(lambda: slurm.call("squeue", "--noheader", "--format=%i").stdout.strip(), "the job"),
        )
        facts = job.facts()
        os.kill(notebook.pid, signal.SIGINT)
        assert notebook.wait(HANG_SECONDS) != 0
    assert (facts["NumTasks"], facts["TimeLimit"], facts["TresPerNode"]) == ("8", "01:00:00", "gres:gpu:4")
    assert job.wait()[0] == "CANCELLED"
