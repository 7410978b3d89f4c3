"""Tune a pipeline on the diabetes table, and time it beside GridSearchCV."""

from time import perf_counter

import numpy as np
from sklearn.datasets import load_diabetes
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from sklearn_ic import ICSearchCV

X, y = load_diabetes(return_X_y=True)
model = make_pipeline(PolynomialFeatures(2), StandardScaler(), Ridge())
grid = {"ridge__alpha": np.logspace(-1, 4, 41)}

search, peer = ICSearchCV(model, grid), GridSearchCV(model, grid)
seconds = []
for each in (peer, search):
    start = perf_counter()
    each.fit(X, y)
    seconds.append(perf_counter() - start)

print(search.summary().to_text(max_rows=8), end="\n\n")
for each, spent in zip((peer, search), seconds, strict=True):
    alpha = each.best_params_["ridge__alpha"]
    print(f"{type(each).__name__:12} chose alpha = {alpha:.3g} in {spent:.3f} s")
print(f"ICSearchCV was {seconds[0] / seconds[1]:.0f} times as fast.")
