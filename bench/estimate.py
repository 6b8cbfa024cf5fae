"""Compares `coppice plan`'s memory for a rank with the measured peak, and exits 1 if it is 25 % off."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from launch import PROGRAM, Json, run_job

MB = 1e6
TOLERANCE = 0.25


def output_of(*words: str | int | Path) -> str:
    return subprocess.run([PROGRAM, *map(str, words)], check=True, stdout=subprocess.PIPE, text=True).stdout


def generate(shape: str, rows: int, path: Path, features: int) -> str:
    output_of("generate", shape, "--rows", rows, "--features", features, "--output", path)
    return str(path)


def cases(rows: int, scratch: Path) -> list[tuple[str, Json, int]]:
    """Each has a name, a job and a number of ranks."""
    parquet = {"train": generate("dense", rows, scratch / "parts", 100)}
    narrow = {"train": generate("dense", rows, scratch / "narrow.h5", 20), "test_size": 0.2}
    wide = {"train": generate("dense", rows // 50, scratch / "wide.h5", 2000)}
    text = {"train": generate("dense", rows // 4, scratch / "table.csv", 30)}
    bits = {"train": generate("fingerprints", rows, scratch / "bits.h5", 2048), "unpack_bits": True}
    boosting = {"params": {"n_estimators": 3, "max_depth": 8}}
    forest = {"type": "forest", "params": {"n_estimators": 8, "max_depth": 16}}
    search = {"grid": {"max_depth": [4, 6]}, "cv": 3, "scoring": "roc_auc"}
    return [
        ("Parquet, one fit", {"data": parquet, "model": boosting}, 1),
        ("Parquet, one fit", {"data": parquet, "model": boosting}, 2),
        ("HDF5, a search", {"data": narrow, "model": boosting, "search": search}, 1),
        ("HDF5, a search", {"data": narrow, "model": boosting, "search": search}, 2),
        ("HDF5, a forest", {"data": narrow, "model": forest}, 1),
        ("HDF5, a forest", {"data": narrow, "model": forest}, 2),
        ("HDF5, wide", {"data": wide, "model": boosting}, 1),
        ("CSV, one fit", {"data": text, "model": boosting}, 1),
        ("Fingerprints, a search", {"data": bits, "model": boosting, "search": search}, 1),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000, help="of most tables")
    options = parser.parse_args()
    worst = 0.0
    print(f"{'':24}{'ranks':>6}{'plan MB':>10}{'peak MB':>10}{'ratio':>8}")
    with tempfile.TemporaryDirectory() as scratch:
        for name, job, ranks in cases(options.rows, Path(scratch)):
            summary = run_job(job, ranks=ranks).summary
            job_file = Path(scratch, "job.yaml")
            job_file.write_text(json.dumps(job))
            flags = ("--json", "--device", "cpu", "--ranks", ranks, "--threads", summary["threads"])
            planned = json.loads(output_of("plan", job_file, *flags))["memory_bytes_per_rank"]
            peak = max(summary["peak_memory_bytes"])
            print(f"{name:24}{ranks:6}{planned / MB:10.0f}{peak / MB:10.0f}{planned / peak:8.2f}", flush=True)
            worst = max(worst, abs(planned / peak - 1))
    return 0 if worst <= TOLERANCE else 1


if __name__ == "__main__":
    sys.exit(main())
