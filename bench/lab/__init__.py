"""Small training experiments, one module for each method. None of this is installed.

    python -m bench.lab etr

A module lists its `EXPERIMENTS`, and the harness runs each arm of each under several seeds.
"""

import os
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

# For such small models, more threads only wait for each other. Trials run side by side instead.
os.environ |= {"OMP_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
sys.path.insert(0, str(ROOT / "python"))
