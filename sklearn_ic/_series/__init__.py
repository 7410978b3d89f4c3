"""What the searches of time series are made of.

Both read a series with `observed`, `times`, `spacing` and `seasons`, and forecast through
`forecaster` and `calendar`. Modules that begin with ``lag`` or ``arima`` serve one search;
`recursion`, `roots` and `transform` give the lag search's forecasts.
"""
