"""Trains examples/trl under each estimator and seed, and writes the curves to curves.json.

The runs of one seed start from the same model and see the same prompts.
"""

import contextlib
import copy
import io
import json
import multiprocessing
import os
import re
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

ESTIMATORS = ("grpo", "gdpo", "gd2po_snr")
SEEDS = range(5)
SERIES = {
    "step": "step",
    "correct": "assay/correct/mean",
    "concise": "assay/concise/mean",
    "reward": "assay/reward",
    "kept": "assay/kept",
}
HERE = Path(__file__).resolve().parent


def run_seed(seed: int) -> list[dict[str, Any]]:
    os.environ |= {"HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1"}
    sys.path.insert(0, str(HERE.parents[1] / "examples" / "trl"))
    import toy
    import train
    from assay_rl import Assay

    start, runs = toy.pretrained(seed), []
    for estimator in ESTIMATORS:
        file = Path(f"{seed}-{estimator}.yaml")
        recipe, found = re.subn(r"(?<=estimator: )\w+", estimator, train.RECIPE.read_text())
        assert found == 1
        file.write_text(recipe)
        began = time.process_time()
        with (
            Assay(file, store="none") as assay,
            contextlib.redirect_stdout(io.StringIO()),
            contextlib.redirect_stderr(io.StringIO()),
        ):
            history = train.train(copy.deepcopy(start), assay, seed)
        print(f"seed {seed}, {estimator}: {time.process_time() - began:.0f} CPU seconds")
        curves = {name: [round(entry[key], 4) for entry in history] for name, key in SERIES.items()}
        runs.append({"estimator": estimator, "seed": seed, **curves})
    return runs


def main() -> None:
    spawn = multiprocessing.get_context("spawn")
    with (
        tempfile.TemporaryDirectory() as scratch,
        ProcessPoolExecutor(2, spawn, initializer=os.chdir, initargs=(scratch,)) as pool,
    ):
        lines = [json.dumps(run) for runs in pool.map(run_seed, SEEDS) for run in runs]
    (HERE / "curves.json").write_text("[\n" + ",\n".join(lines) + "\n]\n")


if __name__ == "__main__":
    main()
