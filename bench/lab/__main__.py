"""Runs the experiments of the named methods, and prints their tables."""

import argparse
import importlib
import os
import time
from pathlib import Path

from . import harness


def main() -> None:
    files = Path(__file__).parent.glob("[a-z]*.py")
    known = sorted(file.stem for file in files if file.stem != "harness")
    parser = argparse.ArgumentParser("python -m bench.lab", description=__doc__)
    parser.add_argument("methods", nargs="+", choices=[*known, "all"])
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="trials to run at once")
    parser.add_argument("--quick", action="store_true", help="only check that the code runs")
    options = parser.parse_args()

    with harness.workers(options.jobs) as pool:
        for method in known if "all" in options.methods else options.methods:
            began = time.monotonic()
            for experiment in importlib.import_module(f".{method}", __package__).EXPERIMENTS:
                print(harness.report(experiment, pool, options.quick), flush=True)
            print(f"{method} took {time.monotonic() - began:.0f} s.\n", flush=True)


if __name__ == "__main__":
    main()
