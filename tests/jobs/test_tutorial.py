"""The tutorial, followed as it is written."""

import json
import re
import shlex
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from program import ROOT, coppice, launch


def test_the_tutorial_works_as_written():
    page = (ROOT / "docs/tutorial.md").read_text()
    for language, text in re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL):
        if language == "python":
            launch([sys.executable, "-c", text])
        elif language == "yaml":
            Path("job.yaml").write_text(text)
        else:
            for line in text.splitlines():
                coppice(*shlex.split(line)[1:])

    summary = json.loads(Path("runs/job/summary.json").read_text())
    assert summary["test_scores"]["r2"] > 0.2
    assert summary["trees_grown"] <= 2 * 4 * 200 + 200
    predicted = pd.read_csv("predictions.csv")
    assert list(predicted.patient) == list(range(400, 442))
    np.testing.assert_allclose(predicted.filter(like="shap_").sum(axis=1), predicted.prediction, rtol=1e-4)
    assert "learner" in json.loads(Path("model.json").read_text())
