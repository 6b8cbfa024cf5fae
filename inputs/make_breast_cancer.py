"""Writes breast_cancer.h5, beside this script, from the copy of the data that ships with scikit-learn."""

from pathlib import Path

import h5py
from sklearn.datasets import load_breast_cancer

table = load_breast_cancer()
with h5py.File(Path(__file__).with_name("breast_cancer.h5"), "w") as file:
    file["X"] = table.data.astype("float32")
    file["X"].attrs["feature_names"] = [name.replace(" ", "_") for name in table.feature_names]
    file["y"] = (table.target_names[table.target] == "malignant").astype("int8")
