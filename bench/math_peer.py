"""Score a file of groups with Math-Verify, and print the CPU seconds for one pass.

Usage: math_peer.py INPUT OUTPUT. The first pass warms the parser and is not timed.
"""

import json
import statistics
import sys
import time
from importlib.metadata import version
from pathlib import Path

from math_verify import parse, verify
from sympy.core.cache import clear_cache

PASSES = 3


def score(source: Path, target: Path) -> None:
    """Read, verify and write, parsing each reference once for its group."""
    with source.open(encoding="utf-8") as rows, target.open("w", encoding="utf-8") as out:
        for line in rows:
            row = json.loads(line)
            gold = parse("\\boxed{" + row["reference"] + "}")
            rollouts = [{"reward": int(verify(gold, parse(text)))} for text in row["responses"]]
            out.write(json.dumps({"id": row["id"], "rollouts": rollouts}) + "\n")


def timed(source: Path, target: Path) -> float:
    """Return the CPU seconds for one pass that remembers nothing of the last."""
    clear_cache()
    start = time.process_time()
    score(source, target)
    return time.process_time() - start


def main() -> None:
    """Print the median of the timed passes."""
    source, target = map(Path, sys.argv[1:])
    score(source, target)
    seconds = statistics.median(timed(source, target) for _ in range(PASSES))
    print(json.dumps({"version": version("math-verify"), "seconds": seconds}))


if __name__ == "__main__":
    main()
