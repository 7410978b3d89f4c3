"""All 1,024 submodels of a ten-term formula, against a loop of statsmodels formula fits.

python benchmarks/formulas.py [--rows 1000] [--seed 0] [families]

Both sides run in this process, one after the other. The table also gives the largest
amount by which one of our log-likelihoods is below the peer's.
"""

import argparse
import warnings
from functools import partial
from itertools import compress, product

import numpy as np
import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf
from timing import seconds

from sklearn_ic import FormulaRegressor, ICAverage, ICSubsetSearch

FORMULAS = {
    "numbers": list("abcdefghij"),
    "factors": [*"abcdefg", "np.log(h)", "C(site)", "habitat"],
}
PEERS = {
    "gaussian": lambda formula, d: smf.ols(formula, d).fit(),
    "poisson": lambda formula, d: smf.glm(
        formula, d, family=sm.families.Poisson()
    ).fit(),
    "binomial": lambda formula, d: smf.glm(
        formula, d, family=sm.families.Binomial()
    ).fit(),
    "binomial_trials": lambda formula, d: smf.glm(
        formula.replace("y ~", "y + failures ~"), d, family=sm.families.Binomial()
    ).fit(),
    "negative_binomial": lambda formula, d: smf.negativebinomial(formula, d).fit(
        disp=0
    ),
}
TARGETS = dict(zip(PEERS, [20, 5, 5, 5, 2], strict=True))


def table(family, n, seed):
    rng = np.random.default_rng(seed)
    d = pd.DataFrame(rng.normal(size=(n, 9)), columns=list("abcdefgij"))
    d["h"], d["site"] = rng.lognormal(size=n), rng.integers(4, size=n)
    d["habitat"] = rng.choice(["bog", "heath", "wood"], n)
    eta = 0.5 + 0.4 * d.a - 0.3 * d.b + 0.2 * np.log(d.h) + 0.3 * (d.site == 2)
    d["n"], p = rng.integers(5, 30, n), 1 / (1 + np.exp(-eta))
    d["y"] = {
        "gaussian": lambda: rng.normal(eta),
        "poisson": lambda: rng.poisson(np.exp(eta)),
        "binomial": lambda: rng.binomial(1, p),
        "binomial_trials": lambda: rng.binomial(d.n, p),
        "negative_binomial": lambda: rng.poisson(rng.gamma(2, np.exp(eta) / 2)),
    }[family]()
    return d.assign(failures=d.n - d.y)


def loop(family, d, offered, log_likelihoods):
    for mask in product([0, 1], repeat=len(offered)):
        terms = list(compress(offered, mask))
        fit = PEERS[family](" + ".join(["y ~ 1", *terms]), d)
        log_likelihoods[frozenset(terms)] = fit.llf


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("families", nargs="*", default=list(PEERS))
    parser.add_argument("--rows", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    print(
        "| family | terms | statsmodels | default | AICc | AICc and average | target | shortfall |"
    )
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    for family, (kind, terms) in product(options.families, FORMULAS.items()):
        d = table(family, options.rows, options.seed)
        model = FormulaRegressor(
            " + ".join(terms),
            family=family.removesuffix("_trials"),
            trials="n" if family.endswith("_trials") else None,
        )
        PEERS[family]("y ~ a", d), model.fit(d, d.y)  # imports are not timed
        theirs = {}
        (peer,) = seconds([partial(loop, family, d, terms, theirs)], budget=0)
        search = ICSubsetSearch(model, scoring="aicc")
        ours = [ICSubsetSearch(model), search, ICAverage(search, weights="akaike")]
        ratios = peer / seconds([partial(one.fit, d, d.y) for one in ours], budget=0)
        results = search.cv_results_
        assert len(results["terms"]) == len(theirs)
        expected = [theirs[frozenset(subset)] for subset in results["terms"]]
        shortfall = np.nanmax(expected - results["log_likelihood"])
        cells = " | ".join(f"{ratio:.1f}x" for ratio in ratios)
        print(
            f"| {family} | {kind} | {peer:.1f} s | {cells} | {TARGETS[family]}x | {shortfall:.0e} |"
        )


if __name__ == "__main__":
    main()
