"""Coefficients of fitted linear models, their variances, and intervals.

`linear` says what such a model provides; `coef` and `formula` are its two kinds, and `members`
picks one. `variances` has the formulas of scikit-learn's GLMs, and `uncertainty` is what a
search keeps of them. `units` puts several models' columns on one scale, and `averaging` averages
their coefficients. `tables` and `intervals` give the results.
"""
