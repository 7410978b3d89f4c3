"""Coefficients of fitted linear models, their variances, and intervals.

`linear` opens a fitted model, `variances` has the formulas of scikit-learn's GLMs, and
`uncertainty` is what a search keeps of them, since it keeps no data. `units` puts several
models' columns on one scale, and `averaging` averages their coefficients. `tables` and
`intervals` give the results.
"""
