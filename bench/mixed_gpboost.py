"""Fits random intercepts by GPBoost's iterative method, and prints its seconds and log-likelihood.

Usage: mixed_gpboost.py FILE.csv gaussian|binomial
The columns are the response, one covariate, and then the grouping factors.
"""
import sys
import time

import gpboost
import numpy as np

path, family = sys.argv[1:]
data = np.loadtxt(path, delimiter=",", skiprows=1)
y = data[:, 0].copy()  # GPBoost 1.8.0 misreads a strided view
x = np.column_stack([np.ones(len(y)), data[:, 1]])

start = time.perf_counter()
model = gpboost.GPModel(
    group_data=data[:, 2:].astype(int),
    likelihood={"gaussian": "gaussian", "binomial": "bernoulli_logit"}[family],
    matrix_inversion_method="iterative",
)
model.fit(y=y, X=x)
print(time.perf_counter() - start, -model.get_current_neg_log_likelihood())
