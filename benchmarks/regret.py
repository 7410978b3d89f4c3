"""What the two selection benchmarks share: their cells, regret and the report."""

import warnings
from functools import partial
from typing import NamedTuple

import numpy as np
import tables
from sklearn.model_selection import GridSearchCV
from timing import seconds

import sklearn_ic


class Family(NamedTuple):
    estimator: object
    grid: dict
    tables: object = tables.REGRESSION
    metric: str = "neg_mean_squared_error"
    draws: int = 10

    @property
    def search(self):
        return self.estimator, self.grid, self.metric

    @property
    def methods(self):
        """The arguments of our two searches."""
        return {"auto": {}, "metric": {"scoring": self.metric, "cv": 5}}

    def tables_with(self, n):
        """The tables that have n rows to train on, and at least 100 to test on."""
        return [name for name in self.tables if len(tables.load(name)[1]) >= n + 100]


def cells(families, sizes, draws=None):
    for name, family in families.items():
        for n in sizes:
            for table in family.tables_with(n):
                for seed in range(draws or family.draws):
                    yield name, family, table, n, seed


def regret(test_losses, peer):
    """The mean of 100 ln(test loss / test loss of the grid's best candidate)."""
    return float(np.mean(100 * np.log(test_losses / peer.candidates.min())))


def speed_ratios(family, n, methods=({},)):
    """The peer's time over ours, through fit, summed over the first three tables."""
    warnings.simplefilter("ignore")
    spent = np.zeros(1 + len(methods))
    for table in family.tables_with(n)[:3]:
        X, y, *_ = tables.draw(table, n, 0)
        searches = (
            GridSearchCV(family.estimator, family.grid, scoring=family.metric),
            *(
                sklearn_ic.ICSearchCV(family.estimator, family.grid, **m)
                for m in methods
            ),
        )
        spent += seconds([partial(search.fit, X, y) for search in searches], budget=2)
    return spent[0] / spent[1:]


def report(title, rows):
    """Print mean regrets, and their ratios to the peer's with standard errors."""
    methods = [name for name in rows if name not in ("family", "GridSearchCV")]
    print(f"\n{title}\n")
    print(
        "| family | runs | GridSearchCV |", *(f"{name} | ratio |" for name in methods)
    )
    print("|---|--:|--:|" + "--:|--:|" * len(methods))
    groups = dict(list(rows.groupby("family", sort=False)))
    for name, parts in [
        *((name, [group]) for name, group in groups.items()),
        ("pooled", groups.values()),
    ]:
        base = sum(part["GridSearchCV"].mean() for part in parts)
        line = f"| {name} | {sum(map(len, parts))} | {base:.1f} |"
        for method in methods:
            total = sum(part[method].mean() for part in parts)
            ratio = total / base
            gaps = [part[method] - ratio * part["GridSearchCV"] for part in parts]
            error = np.sqrt(sum(gap.sem() ** 2 for gap in gaps)) / base
            line += f" {total:.1f} | {ratio:.2f} ± {error:.2f} |"
        print(line)
