"""Who scores the folds: the engine as the trees grow, or else scikit-learn's scorers on the fold models."""

from dataclasses import dataclass
from typing import Any

from sklearn.metrics import get_scorer_names
from sklearn.metrics._scorer import _MultimetricScorer, _PassthroughScorer, _Scorer
from sklearn.model_selection._validation import _score
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRequest

from . import _engine
from ._jobs import Params
from ._labels import Classes


@dataclass(frozen=True)
class OwnScorer:
    """One of the engine's that scikit-learn has no name for."""

    name: str

    def __call__(self, estimator: Any, X: Any, y: Any, sample_weight: Any = None, **by_row: Any) -> float:
        if isinstance(estimator, Pipeline):
            estimator, X = estimator[-1], estimator[:-1].transform(X)
        return float(estimator._score_by(self.name, X, y, sample_weight=sample_weight, **by_row))

    def _accept_sample_weight(self) -> bool:
        return True

    def get_metadata_routing(self) -> MetadataRequest:
        return MetadataRequest(owner=self.name)


def with_own_scorers(asked: Any) -> Any:
    """A search's `scoring`, as scikit-learn takes it."""

    def one(name: Any) -> Any:
        return OwnScorer(name) if _is_engines(name) and name not in get_scorer_names() else name

    if isinstance(asked, dict):
        return {key: one(name) for key, name in asked.items()}
    if isinstance(asked, list | tuple | set) and any(one(name) is not name for name in asked):
        return {name: one(name) for name in asked}
    return one(asked)


def _is_engines(name: object) -> bool:
    return isinstance(name, str) and _engine.depends_on_positive_class(name) is not None


@dataclass(frozen=True)
class Scoring:
    asked: Any  # the search's `scoring`
    scorers: Any  # scikit-learn's for it
    deciding: str  # the key of the one that picks the winner
    arguments: Params
    error_score: Any

    def engine_names(self, classes: Classes | None, weights: Any) -> dict[str, str] | None:
        """The engine's scorer for each key of cv_results_, if it has them all and would score alike."""
        asked = self.asked
        if asked is None:
            asked = "r2" if classes is None else "accuracy"
        if callable(asked) or set(self.arguments) - {"sample_weight"}:
            return None
        if self.arguments.get("sample_weight") is not weights:
            return None
        if isinstance(asked, str):
            asked = {"score": asked}
        names = asked if isinstance(asked, dict) else {name: name for name in asked}
        if not all(map(_is_engines, names.values())):
            return None
        is_last_positive = classes is None or classes.names[-1].lower() in ("1", "true", "yes")
        if not is_last_positive and any(map(_engine.depends_on_positive_class, names.values())):
            return None  # scikit-learn's positive class is 1, wherever that stands
        return names

    @property
    def only_predicts(self) -> bool:
        """Then a pipeline's earlier steps need not transform the rows again for each candidate."""
        several = isinstance(self.scorers, _MultimetricScorer)
        scorers = self.scorers._scorers.values() if several else [self.scorers]
        return all(type(scorer) in (_Scorer, _PassthroughScorer) for scorer in scorers)

    def score(self, estimator: Any, X: Any, y: Any, arguments: Params) -> Any:
        return _score(estimator, X, y, self.scorers, arguments, self.error_score)

    def failed(self) -> Any:
        if isinstance(self.scorers, _MultimetricScorer):
            return dict.fromkeys(self.scorers._scorers, self.error_score)
        return self.error_score
