"""Races one fit of each objective, and of each kind of constraint, against its best peer.

coppice is timed as a process, with its reading, its test predictions and its report. The peer is timed from
a frame in memory to its predictions. Losses are on a quarter of the rows that neither saw; lower is better.
"""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
import xgboost
from sklearn import metrics

import synthetic
from launch import Json, run_job

SHARED = {"n_estimators": 100, "learning_rate": 0.1, "max_depth": 6}
LIKE_XGBOOST = {
    "num_leaves": 64,
    "min_child_samples": 1,
    "min_child_weight": 1,
    "reg_lambda": 1,
    "verbose": -1,
}


@dataclass(frozen=True)
class Case:
    name: str
    table: pd.DataFrame  # its label is y
    params: Json
    loss: Callable[[pd.DataFrame, Any], float]
    roles: Json = field(default_factory=dict)

    def sides(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        keys = self.table[self.roles["group"]] if "group" in self.roles else np.arange(len(self.table))
        return self.table[keys % 4 != 0], self.table[keys % 4 == 0]

    def features(self, rows: pd.DataFrame) -> pd.DataFrame:
        return rows.drop(columns=["y", *self.roles.values()])


def deviance(power: float) -> Callable[[pd.DataFrame, Any], float]:
    return lambda rows, predicted: float(metrics.mean_tweedie_deviance(rows.y, predicted, power=power))


def pinball(alpha: float) -> Callable[[pd.DataFrame, Any], float]:
    return lambda rows, predicted: float(metrics.mean_pinball_loss(rows.y, predicted, alpha=alpha))


def ndcg_shortfall(rows: pd.DataFrame, predicted: Any) -> float:
    gains = rows[["query"]].assign(gain=2.0**rows.y - 1, score=np.asarray(predicted))

    def dcg(by: str) -> Any:
        top = gains.sort_values(by, ascending=False, kind="stable").groupby("query").head(10)
        return (top.gain / np.log2(top.groupby("query").cumcount() + 2)).groupby(top["query"]).sum()

    return 1 - float((dcg("score") / dcg("gain")).fillna(1).mean())


def discordance(rows: pd.DataFrame, predicted: Any) -> float:
    first, second = np.random.default_rng(0).integers(len(rows), size=(2, 4_000_000))
    times, guesses = rows.y.to_numpy(), np.asarray(predicted)
    known = (rows.death.to_numpy()[first] == 1) & (times[first] < times[second])
    return float(np.mean(1 + np.sign(guesses[first] - guesses[second])[known]) / 2)


def amount_cases(table: pd.DataFrame, monotone: Json) -> Iterator[Case]:
    names = [name for name in table if name != "y"]
    halves = [names[: len(names) // 2], names[len(names) // 2 :]]
    yield Case("absolute error", table, {"objective": "reg:absoluteerror"}, pinball(0.5))
    yield Case("quantile", table, {"objective": "reg:quantileerror", "quantile_alpha": 0.9}, pinball(0.9))
    huber = {"objective": "reg:pseudohubererror", "huber_slope": float(table.y.std())}
    yield Case("pseudo-Huber", table, huber, pinball(0.5))
    yield Case("monotone", table, {"monotone_constraints": monotone}, deviance(0))
    yield Case("interactions", table, {"interaction_constraints": halves}, deviance(0))


def claim_cases(counts: pd.DataFrame, amounts: pd.DataFrame, sizes: pd.DataFrame) -> Iterator[Case]:
    yield Case("Poisson", counts, {"objective": "count:poisson"}, deviance(1), {"exposure": "expo"})
    yield Case("Tweedie", amounts, {"objective": "reg:tweedie"}, deviance(1.5), {"exposure": "expo"})
    yield Case("gamma", sizes, {"objective": "reg:gamma"}, deviance(2))


def order_cases(graded: pd.DataFrame, lives: pd.DataFrame) -> Iterator[Case]:
    for objective in ("rank:ndcg", "rank:pairwise"):
        yield Case(objective, graded, {"objective": objective}, ndcg_shortfall, {"group": "query"})
    yield Case("survival", lives, {"objective": "survival:aft"}, discordance, {"event": "death"})


def made_up_cases(rows: int) -> Iterator[Case]:
    rng = np.random.default_rng(0)
    x = synthetic.dense(rows, 28).x
    table = pd.DataFrame(x).add_prefix("c")
    signal = 0.4 * (x[:, 0] + np.tanh(x[:, 1] * x[:, 2]) - np.abs(x[:, 3]) + np.sin(2 * x[:, 20]))
    noisy, years = signal + rng.standard_t(4, rows) / 3, rng.uniform(0.1, 1, rows)
    counts, sizes = rng.poisson(years * np.exp(signal)), rng.gamma(2, np.exp(signal))
    exposed = table.assign(expo=years)
    yield from claim_cases(exposed.assign(y=counts), exposed.assign(y=counts * sizes), table.assign(y=sizes))
    yield Case("share", table.assign(y=1 / (1 + np.exp(-noisy))), {"objective": "reg:logistic"}, deviance(0))
    yield from amount_cases(table.assign(y=noisy), {"c0": 1})
    life, end = np.exp(noisy), rng.exponential(3, rows)
    yield from order_cases(
        table.assign(y=np.searchsorted([-0.3, 0.3, 0.8, 1.3], noisy), query=np.arange(rows) // 100),
        table.assign(y=np.minimum(life, end), death=(life < end).astype(int)),
    )


def real_cases(folder: Path) -> Iterator[Case]:
    motor = pd.read_parquet(folder / "belgian_motor.parquet")
    policies = motor.drop(columns=["nclaims", "amount", "average"])
    sizes = policies.drop(columns="expo").assign(y=motor.average).dropna()
    yield from claim_cases(policies.assign(y=motor.nclaims), policies.assign(y=motor.amount), sizes)
    houses = pd.read_csv(folder / "raw/housing.csv").drop(columns="ocean_proximity")
    yield from amount_cases(houses.rename(columns={"median_house_value": "y"}), {"median_income": 1})
    lives = pd.read_csv(folder / "raw/flchain.csv").drop(columns=["rownames", "chapter", "sex"])
    yield from order_cases(
        pd.read_parquet(folder / "ranking.parquet").rename(columns={"relevance": "y"}),
        lives.rename(columns={"futime": "y"}).query("y > 0"),
    )


def peer(case: Case, seed: int, train: pd.DataFrame, test: pd.DataFrame) -> tuple[str, Any]:
    params = SHARED | case.params | {"random_state": seed, "subsample": 0.9}
    if params.get("objective") in ("reg:absoluteerror", "reg:quantileerror"):
        params |= {"objective": "quantile", "alpha": params.pop("quantile_alpha", 0.5), "subsample_freq": 1}
        keywords: dict[str, Any] = params | LIKE_XGBOOST
        model = lightgbm.LGBMRegressor(**keywords).fit(case.features(train), train.y)
        return "LightGBM", model.predict(case.features(test))

    def margins(rows: pd.DataFrame) -> Any:
        return np.log(rows.expo * train.y.sum() / train.expo.sum()) if "exposure" in case.roles else None

    given = {"label": train.y, "base_margin": margins(train), "qid": train.get("query")}
    if "event" in case.roles:
        given = {"label_lower_bound": train.y, "label_upper_bound": train.y.where(train.death == 1, np.inf)}
        params["base_score"] = train.y.median()
    rows = xgboost.QuantileDMatrix(case.features(train), enable_categorical=True, **given)
    rounds = params.pop("n_estimators")
    booster = xgboost.train(params, rows, rounds)
    return "XGBoost", booster.inplace_predict(case.features(test), base_margin=margins(test))


def race(case: Case, seeds: int, scratch: Path) -> str:
    train, test = case.sides()
    files = {side: str(scratch / f"{side}.parquet") for side in ("train", "test")}
    for side, rows in (("train", train), ("test", test)):
        rows.to_parquet(files[side], index=False, compression=None, use_dictionary=False)
    runs = []
    for seed in range(seeds):
        params = SHARED | case.params | {"subsample": 0.9}
        job = {"data": files | case.roles, "model": {"params": params}, "seed": seed}
        with tempfile.TemporaryDirectory() as output:
            seconds = run_job(job | {"run": {"predictions": "parquet"}}, output=Path(output)).seconds
            ours = pd.read_parquet(Path(output, "test_predictions.parquet")).prediction
        started = time.perf_counter()
        name, theirs = peer(case, seed, train, test)
        runs.append((seconds, time.perf_counter() - started, case.loss(test, ours), case.loss(test, theirs)))
    our_seconds, their_seconds, our_loss, their_loss = np.array(runs).T
    spread = f"{np.ptp(their_loss) / their_loss.mean():.3f}" if seeds > 1 else ""
    speed, loss = their_seconds.min() / our_seconds.min(), our_loss.mean() / their_loss.mean()
    return f"| {case.name} | {name} | {speed:.1f} | {loss:.3f} | {spread} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--real", type=Path, help="a folder with the tables that docs/performance.md names")
    parser.add_argument("--rows", type=int, default=1_000_000, help="of the made-up table")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("only", nargs="*", help="the names of cases")
    flags = parser.parse_args()
    print("| case | peer | times as fast | loss over the peer's | the peer's range over seeds |")
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for case in real_cases(flags.real) if flags.real else made_up_cases(flags.rows):
            if not flags.only or case.name in flags.only:
                print(race(case, flags.seeds, Path(scratch)), flush=True)


if __name__ == "__main__":
    main()
