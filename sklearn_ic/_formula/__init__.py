"""The parts of `FormulaRegressor`.

`terms` reads a formula, and `design` builds its columns. `likelihood` says what a model of
the response provides; `glm`, `zero_inflated` and `random_intercept` are those models, and
`choices` picks one. `fitted` opens a fitted estimator, and `submodels` lists a formula's.
formulaic, statsmodels and pandas are optional, so they are imported where they are used.
"""
