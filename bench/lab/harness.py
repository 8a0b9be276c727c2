"""Runs the arms of an experiment under the same seeds, and compares them seed by seed."""

import contextlib
import functools
import io
import math
import multiprocessing
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from . import ROOT

Figures = Mapping[str, float]


@dataclass(frozen=True)
class Trial:
    """One arm under one seed. A `quick` trial only shows that the code runs."""

    arm: str
    seed: int
    quick: bool

    def size(self, full: int, least: int = 2) -> int:
        """Gives a number of steps or examples, cut to `least` in a quick trial."""
        return least if self.quick else full


@dataclass(frozen=True)
class Experiment:
    """`run` is a module's function. It starts with Python's and PyTorch's generators seeded.

    It gives its figures by name, with NaN for one that it could not measure, as when training
    diverged. Every other arm is compared with each of `baselines`, by default the first arm.
    """

    title: str
    arms: Sequence[str]
    seeds: int
    run: Callable[[Trial], Figures]
    baselines: Sequence[str] = ()


@functools.cache
def binary() -> str:
    """Gives $ASSAY_BINARY, which if it is unset becomes a fresh build."""
    if not os.environ.get("ASSAY_BINARY"):
        built = Path(f"assay-{os.getpid()}").resolve()
        subprocess.run(["go", "build", "-o", built, "./cmd/assay"], cwd=ROOT, check=True)
        os.environ["ASSAY_BINARY"] = str(built)
    return os.environ["ASSAY_BINARY"]


def reference(name: str) -> Path:
    """Gives the path of a file of reference data, such as data/multihop-qa/corpus.jsonl."""
    if not (folder := os.environ.get("ASSAY_REFERENCE_DIR")):
        raise FileNotFoundError(f"set ASSAY_REFERENCE_DIR to the folder that holds {name}")
    return Path(folder, name)


@contextlib.contextmanager
def workers(jobs: int) -> Iterator[Executor]:
    """Gives processes that work in a scratch folder."""
    for name in ("ASSAY_BINARY", "ASSAY_REFERENCE_DIR"):
        if path := os.environ.get(name):
            os.environ[name] = str(Path(path).resolve())
    spawn = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as scratch:
        pool = ProcessPoolExecutor(jobs, spawn, initializer=os.chdir, initargs=(scratch,))
        try:
            yield pool
        finally:
            pool.shutdown(cancel_futures=True)


def report(experiment: Experiment, pool: Executor, quick: bool) -> str:
    """Runs every trial, and gives the means and the paired differences as Markdown."""
    seeds = 1 if quick else experiment.seeds
    trials = [Trial(arm, seed, quick) for seed in range(seeds) for arm in experiment.arms]
    runs: dict[str, list[Figures]] = {arm: [] for arm in experiment.arms}
    spent = 0.0
    outcomes = pool.map(functools.partial(_attempt, experiment.run), trials)
    for trial, (figures, seconds) in zip(trials, outcomes, strict=True):
        shown = ", ".join(f"{name} {value:.4g}" for name, value in figures.items())
        print(f"{trial.arm}, seed {trial.seed}, {seconds:.0f} s: {shown}", file=sys.stderr)
        runs[trial.arm].append(figures)
        spent += seconds
    return (
        f"{experiment.title}\n\n{table(runs, experiment.baselines or experiment.arms[:1])}\n\n"
        f"Means with 95% t intervals. Seeds: {seeds}. CPU time: {spent:.0f} s.\n"
    )


def table(runs: Mapping[str, Sequence[Figures]], baselines: Sequence[str]) -> str:
    """Gives a row for each arm, then one for each arm less each baseline, paired by seed."""
    names = list(dict.fromkeys(name for arm in runs.values() for run in arm for name in run))

    def values(arm: str, name: str) -> list[float]:
        return [run.get(name, math.nan) for run in runs[arm]]

    rows = [["", *names], ["---"] * (len(names) + 1)]
    rows += [[arm, *(_cell(values(arm, name)) for name in names)] for arm in runs]
    for base in baselines:
        for arm in (arm for arm in runs if arm not in baselines):
            pairs = (zip(values(arm, name), values(base, name), strict=True) for name in names)
            cells = (_cell([ours - theirs for ours, theirs in each], "+") for each in pairs)
            rows.append([f"{arm} less {base}", *cells])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def half_width(values: Sequence[float]) -> float:
    """Gives half the 95% t interval of the mean of two or more values."""
    n = len(values) - 1
    exact = {1: 12.706, 2: 4.303, 3: 3.182, 4: 2.776}
    t = exact.get(n, 1.96 + 2.372 / n + 2.823 / n**2 + 2.556 / n**3 + 1.59 / n**4)
    return t * statistics.stdev(values) / math.sqrt(len(values))


def _cell(values: Sequence[float], sign: str = "") -> str:
    finite = [value for value in values if math.isfinite(value)]
    if not finite:
        return ""
    mean, width = statistics.fmean(finite), half_width(finite) if len(finite) > 1 else 0.0
    scale = max(abs(mean), width) or 1.0
    digits = min(max(2 - math.floor(math.log10(scale)), 0), 3 if scale >= 0.01 else 6)
    cell = f"{mean:{sign}.{digits}f}" + (f" ± {width:.{digits}f}" if len(finite) > 1 else "")
    return cell + (f" ({len(finite)} of {len(values)})" if len(finite) < len(values) else "")


def _attempt(run: Callable[[Trial], Figures], trial: Trial) -> tuple[Figures, float]:
    import torch

    random.seed(trial.seed)
    torch.manual_seed(trial.seed)
    began = time.process_time()
    with contextlib.redirect_stdout(io.StringIO()):  # Trainers print their logs.
        figures = {name: float(value) for name, value in run(trial).items()}
    return figures, time.process_time() - began
