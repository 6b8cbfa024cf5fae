"""Other libraries' estimators, as ours with the same parameters."""

from typing import Any

from sklearn.base import clone

from ._estimators import BoostingClassifier, BoostingRegressor, Estimator, ForestClassifier, ForestRegressor

FORESTS = {"RandomForestClassifier": ForestClassifier, "RandomForestRegressor": ForestRegressor}
BY_LIBRARY: dict[str, dict[str, Any]] = {
    "xgboost": {"XGBClassifier": BoostingClassifier, "XGBRegressor": BoostingRegressor},
    "sklearn": FORESTS,
    "cuml": FORESTS,
}


def as_ours(estimator: Any) -> Estimator:
    """A new one, which is not fitted."""
    if isinstance(estimator, Estimator):
        return clone(estimator)  # type: ignore[no-any-return]
    kind = type(estimator)
    ours = BY_LIBRARY.get(kind.__module__.partition(".")[0], {}).get(kind.__name__)
    if ours is None:
        raise TypeError(
            f"coppice searches boosted trees and random forests, its own or XGBoost's, scikit-learn's and "
            f"cuML's, alone or at the end of a Pipeline. For {kind.__name__}, use sklearn.model_selection"
        )
    untouched = kind().get_params(deep=False)
    taken = ours().get_params()
    params = {
        name: value
        for name, value in estimator.get_params(deep=False).items()
        if (value is not None or name == "max_features")
        and (name in taken or repr(value) != repr(untouched.get(name)))
    }
    if params.get("device") != "cpu":
        params.pop("device", None)  # XGBoost goes on without a GPU, and the model is the same
    return ours(**params)  # type: ignore[no-any-return]
