"""Calls the engine in this process, so that Ctrl-C stops it."""

import concurrent.futures
import json
import threading
from collections.abc import Callable
from typing import TypeVar

import numpy as np
import sklearn

from . import _engine
from ._jobs import Outcome, Scores, Work
from ._progress import Progress

T = TypeVar("T")

TICK_SECONDS = 0.1
WIND_DOWN_SECONDS = 0.8


def stoppably(call: Callable[[_engine.StopToken], T], tick: Callable[[], None] = lambda: None) -> T:
    """Python handles signals on its main thread alone, so the work goes to another.

    The engine's own threads end with that one.
    """
    stop = _engine.StopToken()
    if threading.current_thread() is not threading.main_thread():
        return call(stop)
    settings = sklearn.get_config()  # each thread has its own

    def call_alike() -> T:
        with sklearn.config_context(**settings):
            return call(stop)

    pool = concurrent.futures.ThreadPoolExecutor(1, "coppice")
    running = []
    try:
        running.append(pool.submit(call_alike))
        while concurrent.futures.wait(running, TICK_SECONDS).not_done:
            tick()
    except BaseException:
        stop.request()
        concurrent.futures.wait(running, WIND_DOWN_SECONDS)  # if need be, it ends in the background
        raise
    finally:
        pool.shutdown(wait=False)
    return running[0].result()


def run_here(work: Work, progress: Progress) -> Outcome:
    job, run = work.parsed(), _engine.Run()
    tables = {name: table.for_engine() for name, table in work.tables.items()}
    result = stoppably(
        lambda stop: run.run(job, tables, work.title, work.output, work.receiver, stop),
        lambda: progress.show(*run.progress()),
    )
    sides = {"train": result.history.train, "validation": result.history.validation}
    return Outcome(
        candidates=[
            Scores(
                np.array(own.test),
                np.array(own.train),
                np.array(own.fit_seconds),
                np.array(own.score_seconds),
                own.failure,
                {name: json.loads(text) for name, text in own.params.items()},
            )
            for own in result.candidates
        ],
        winner=result.winner,
        scoring=result.scoring,
        best_score=result.best_score,
        ensemble=dict(result.ensemble),
        model=result.model,
        history={
            side: dict(zip(result.history.metrics, np.transpose(rounds).tolist(), strict=True))
            for side, rounds in sides.items()
            if rounds
        },
        best_iteration=result.best_iteration,
        oob_score=result.oob_score,
        refit_seconds=result.refit_seconds,
        failure=result.failure,
        report=result.report,
        warnings=result.warnings,
    )
