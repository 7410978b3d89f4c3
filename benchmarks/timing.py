"""Time some runs side by side, and measure their memory."""

import tracemalloc
from time import perf_counter, sleep

import numpy as np


def _timed(run):
    """A run that times itself, outside Python, returns its seconds."""
    start = perf_counter()
    own = run()
    return own if isinstance(own, float) else perf_counter() - start


def seconds(runs, budget=6.0, pause=0.0):
    """The best time of each run. All are repeated equally often: as often as fits in the
    `budget` of seconds, from once to seven times."""

    def best(run, count):
        sleep(pause)  # lets the previous run's BLAS threads stop spinning
        return min((_timed(run) for _ in range(count)), default=np.inf)

    first = np.array([best(run, 1) for run in runs])
    further = int(min(budget / first.sum(), 6))
    return np.minimum(first, [best(run, further) for run in runs])


def peak_megabytes(run):
    """The peak that tracemalloc sees: NumPy's arrays, but not libsvm's or LightGBM's."""
    tracemalloc.start()
    run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6
