"""The same rows give the same model in any container as in a file, and wrong ones give an exception."""

import decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

import coppice
from frames import every_type, numbers
from program import run


def fitted(X, y, **params):
    return coppice.BoostingClassifier(n_estimators=15, **params).fit(X, y)


def in_pieces(table):
    """Batches that start at an offset into their buffers."""
    [batch] = table.combine_chunks().to_batches()
    return pa.Table.from_batches([batch[:151], batch[151:151], batch[151:]])


FRAMES = {
    "pandas": lambda X: X,
    "indexed": lambda X: X.set_axis(X.index[::-1] * 2),
    "objects": lambda X: X.astype({name: object for name in X if name != "zip"}),
    "arrow types": lambda X: pa.table(X).to_pandas(types_mapper=pd.ArrowDtype),
    "pyarrow": lambda X: pa.table(X.set_axis(X.index**2)),
    "batches": lambda X: in_pieces(pa.table(X)),
}


@pytest.mark.parametrize("form", FRAMES)
def test_a_table_of_every_type_gives_the_programs_model(form):
    X, y = every_type()
    X.assign(label=y).to_parquet("t.parquet")
    program = run(
        {"data": {"train": "t.parquet", "label": "label"}, "model": {"params": {"n_estimators": 15}}}
    )
    model = fitted(FRAMES[form](X), y)
    assert model.model_digest_ == program.summary["model_digest"]
    assert list(model.feature_names_in_) == list(X)
    assert model.feature_importances_.min() > 0
    expected = program.predict("t.parquet").proba_yes
    for estimator in (model, coppice.load(program.folder)):
        np.testing.assert_allclose(estimator.predict_proba(FRAMES[form](X))[:, 1], expected, atol=1e-12)


def test_polars_gives_the_model_of_pandas():
    X, y = every_type()
    X = X.drop(columns="zip")
    assert fitted(pl.from_pandas(X), pl.from_pandas(y)).model_digest_ == fitted(X, y).model_digest_


def test_decimals_and_times_of_day_are_numbers():
    X, y = numbers()
    plain = pd.DataFrame({"a": X[:, 0].astype(float) / 10, "b": pd.to_timedelta(X[:, 1], unit="h")})
    other = pd.DataFrame(
        {"a": [decimal.Decimal(int(x)) / 10 for x in X[:, 0]], "b": (pd.Timestamp(0) + plain.b).dt.time}
    )
    assert len({fitted(form, y).model_digest_ for form in (plain, other, pa.table(other))}) == 1


def mapped(X):
    np.save("x.npy", X)
    return np.load("x.npy", mmap_mode="r")


def unsorted_with_duplicates(X):
    rows, width = X.shape
    halves = np.repeat(X[:, ::-1] / 2, 2, axis=1).ravel()
    columns = np.tile(np.repeat(np.arange(width)[::-1], 2), rows)
    return sparse.csr_array((halves, columns, np.arange(rows + 1) * 2 * width))


ARRAYS = {
    "fortran": np.asfortranarray,
    "half": lambda X: X.astype("float16"),
    "big-endian": lambda X: X.astype(">i4"),
    "long": lambda X: X.astype(np.longdouble),
    "backwards": lambda X: X[::-1].copy()[::-1],
    "some columns": lambda X: np.hstack([X, X])[:, :5],
    "every other": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "objects": lambda X: X.astype(object),
    "lists": lambda X: X.tolist(),
    "mapped": mapped,
    "csr": lambda X: sparse.csr_matrix(X.astype("int8")),
    "coo": sparse.coo_array,
    "untidy": unsorted_with_duplicates,
    "sparse frame": lambda X: pd.DataFrame(X).astype(pd.SparseDtype("float32", 0)),
}


@pytest.mark.parametrize("form", ARRAYS)
@pytest.mark.parametrize("missing", [np.nan, 0, 2])
def test_any_array_gives_one_model(form, missing):
    X, y = numbers(2500)
    gapped = np.where(missing == X, np.nan, X)
    expected, model = fitted(gapped, y), fitted(ARRAYS[form](X), y, missing=missing)
    assert model.model_digest_ == expected.model_digest_
    assert (model.predict_proba(ARRAYS[form](X)) == expected.predict_proba(gapped)).all()


def test_masked_values_are_missing():
    X, y = numbers()
    assert fitted(np.ma.masked_equal(X, 1), y).model_digest_ == fitted(X, y, missing=1).model_digest_


def test_new_rows_go_by_name_if_both_have_names_and_else_by_position():
    X, y = numbers()
    frame = pd.DataFrame(X).add_prefix("c")
    named, numbered, unnamed = fitted(frame, y), fitted(pd.DataFrame(X), y), fitted(X, y)
    right = unnamed.predict_proba(X)
    for model, rows in [
        (named, frame.assign(more=1).iloc[:, ::-1]),
        (named, frame.iloc[:, ::-1].astype(pd.SparseDtype("float32", 0))),
        (named, X),
        (numbered, pd.DataFrame(X).iloc[:, ::-1]),
        (unnamed, frame),
    ]:
        assert (model.predict_proba(rows) == right).all()
    with pytest.raises(ValueError, match="c3"):
        named.predict(frame.drop(columns="c3"))
    with pytest.raises(ValueError, match="has 4 features"):
        named.predict(X[:, :4])


def test_new_rows_mean_what_the_training_rows_meant():
    X, y = every_type()
    model = fitted(X, y)
    other = X.assign(wait=X.wait.dt.as_unit("ms"), town=X.town.str.upper(), seen=X.seen.dt.tz_convert("UTC"))
    assert (model.predict_proba(other) == model.predict_proba(X)).all()
    with pytest.raises(ValueError, match="'seen' is numbers there, but dates"):
        model.predict(X.assign(seen=1.0))
    with pytest.warns(UserWarning, match="Rome"):
        model.predict(X.assign(town="Rome"))


def broken_sparse(X):
    matrix = sparse.csr_array(X)
    matrix.indices[-1] = 99
    return matrix


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda X: X[:0], "0 sample"),
        (lambda X: X[:, :0], "0 feature"),
        (lambda X: X[:, 0], "Reshape"),
        (lambda X: X[:, :, None], "dim 3"),
        (lambda X: X[:7], "inconsistent"),
        (lambda X: X + 1j, "Complex"),
        (lambda X: None, "2D array"),
        (lambda X: pd.DataFrame(X).iloc[:0], "0 rows"),
        (lambda X: pa.table({"a": pa.array([], pa.int8())}), "0 rows"),
        (lambda X: pd.DataFrame(X, columns=list("aabcd")), "two columns"),
        (lambda X: pd.DataFrame({"odd": [[1]] * len(X)}), "'odd' holds a list"),
        (lambda X: pa.table({"odd": [[1]] * len(X)}), "'odd'"),
        (broken_sparse, "indices"),
    ],
)
def test_wrong_rows_are_named_and_nothing_is_printed(change, named, capfd):
    X, y = numbers()
    with pytest.raises((TypeError, ValueError), match=named):
        fitted(change(X), y)
    assert capfd.readouterr() == ("", "")
