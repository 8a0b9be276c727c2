"""Writes spearman.txt: two tied rankings, as digits, and SciPy's correlation of them."""

import random
import warnings

from scipy.stats import spearmanr

warnings.simplefilter("ignore")  # A constant ranking gives nan.
rng = random.Random(0)
for _ in range(1000):
    n = rng.randint(3, 6)
    xs, ys = ([rng.randint(1, 4) for _ in range(n)] for _ in range(2))
    print("".join(map(str, xs)), "".join(map(str, ys)), f"{spearmanr(xs, ys).statistic:.9f}")
