"""The exact Gaussian likelihood of a regression with ARIMA errors, and its forecasts.

The model is ``phi(B) delta(B) (y_t - x_t'b) = theta(B) e_t``, with the lag operator B,
the differencing polynomial delta, and independent normal e_t. A polynomial is an array of
its coefficients, from the constant 1 up. Most functions take many, one in each row.
"""
