"""The package, unpacked and moved, and what comes in it."""

import json
import shutil
from pathlib import Path

import jsonschema
import pandas as pd
import pytest
import yaml

from program import COPPICE, ROOT, coppice, launch, run

BUILD = COPPICE.parent


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    launch(["cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder])
    (package,) = folder.glob("coppice-*.tar.gz")
    launch(["tar", "-C", folder, "-xf", package])
    moved = (folder / package.name.removesuffix(".tar.gz")).rename(folder / "moved here")
    yield moved
    shutil.rmtree(folder)


def test_the_package_runs_the_demo_under_mpirun(installed, tmp_path, monkeypatch):
    monkeypatch.chdir(installed / "share/coppice")
    coppice(
        "run", "inputs/demo.yaml", "--output", tmp_path / "out", ranks=2, program=installed / "bin/coppice"
    )
    assert json.loads((tmp_path / "out/summary.json").read_text())["test_scores"]["roc_auc"] > 0.98
    assert {path.name for path in Path("slurm").iterdir()} >= {"cpu.sbatch", "gpu.sbatch"}


def test_the_package_loads_nothing_from_the_checkout(installed):
    libraries, _ = launch(["ldd", installed / "bin/coppice"])
    assert "not found" not in libraries
    assert not any(str(folder.resolve()) in libraries for folder in (BUILD, ROOT / ".deps/tools"))


def test_the_example_builds_against_the_package_and_searches_on_its_own_communicators(installed):
    example = installed / "share/coppice/examples/search_in_memory"
    launch(["cmake", "-S", example, "-B", "example", f"-DCMAKE_PREFIX_PATH={installed}"])
    launch(["cmake", "--build", "example"])
    first, second = coppice(ranks=3, program="example/search_in_memory")[0].splitlines()
    assert first == second == "depth 9 scores 1.000"  # on two ranks and on one
    assert (example / "main.cpp").read_text() in (ROOT / "docs/library.md").read_text()


def test_the_package_runs_an_sql_step_on_text(installed):
    pd.DataFrame({"a": range(40)}).to_csv("d.csv", index=False)
    job = {"data": {"train": "d.csv", "sql_per_file": "SELECT a, a > 19 AS y FROM part"}}
    assert run(job, program=installed / "bin/coppice").summary["classes"] == ["false", "true"]


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["p"], ["plan", "predict"]),
        (["run", "--f"], ["--fresh"]),
        (["run", "--device", "c"], ["cpu", "cuda"]),
        (["run", "--set", "search.cv.f"], ["search.cv.folds="]),
        (["run", "--set", "model.params.max_dep"], ["model.params.max_depth="]),
    ],
)
def test_bash_completes(installed, words, expected):
    script = (
        'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); '
        '_coppice "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}"'
    )
    completion = installed / "share/bash-completion/completions/coppice"
    offered, _ = launch(["bash", "-c", script, completion, installed / "bin/coppice", *words])
    assert offered.split() == expected


@pytest.fixture(scope="module")
def schema(installed):
    loaded = json.loads((installed / "share/coppice/job.schema.json").read_text())
    jsonschema.Draft7Validator.check_schema(loaded)
    return jsonschema.Draft7Validator(loaded)


def test_the_schema_takes_the_shipped_jobs_and_a_filled_one(schema):
    filled = run(ROOT / "inputs/demo.yaml", "--set", f"data.train={ROOT}/inputs/breast_cancer.h5").folder
    for path in [*ROOT.glob("inputs/*.yaml"), filled / "job.yaml"]:
        schema.validate(yaml.safe_load(path.read_text()))


@pytest.mark.parametrize(
    "job",
    [
        "data: {lable: y}",
        "model: {params: {subsample: 2}}",
        "model: {type: forest, params: {learning_rate: 0.1}}",
        "search: {grid: {max_depth: [2, deep]}}",
        "search: {cv: {kind: random}}",
        "search: {scoring: auc}",
    ],
)
def test_the_schema_refuses_what_the_program_refuses(schema, job):
    Path("job.yaml").write_text(job)
    coppice("plan", "job.yaml", "--set", f"data.train={ROOT}/inputs/breast_cancer.h5", status=2)
    assert not schema.is_valid(yaml.safe_load(job))
