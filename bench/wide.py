"""Times JAX on the matrix-shaped likelihoods of wide-problems.R.

Usage: wide.py [WORKLOAD...]. The method and the output are those of peers.py. Hessians are written
out by hand as matrix products, which is many times faster than jax.hessian().
"""

import sys
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.special import gammaincc, gammaln, logsumexp

from peers import report, rng


def time_form(
    workload: str, what: str, form: Callable[..., Any], theta: np.ndarray, *data: np.ndarray
) -> None:
    on_device, compiled = [jnp.asarray(x) for x in data], jax.jit(form)
    report(workload, what, "jax", lambda: jax.device_get(compiled(theta, *on_device)))


def for_sets(f: Callable[..., Array], columns: int) -> Callable[..., Any]:
    return jax.vmap(jax.value_and_grad(f), (0,) + (None,) * columns)


def logit(beta: Array, x: Array, y: Array) -> Array:
    eta = x @ beta
    return jnp.sum(y * eta - jnp.logaddexp(0, eta))


def logit_data(rows: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
    return rng.normal(size=(rows, columns)), rng.binomial(1, 0.5, rows).astype(float)


def wide_logit(workload: str, rows: int, columns: int) -> None:
    def hessian(beta: Array, x: Array) -> Array:
        mean = jax.nn.sigmoid(x @ beta)
        return -(x.T * (mean * (1 - mean))) @ x

    beta, (x, y) = rng.normal(size=columns) / np.sqrt(2 * columns), logit_data(rows, columns)
    time_form(workload, "gradient", jax.value_and_grad(logit), beta, x, y)
    time_form(workload, "hessian", hessian, beta, x)


def logit_200() -> None:
    wide_logit("logit_200", 500_000, 200)


def logit_1999() -> None:
    wide_logit("logit_1999", 50_000, 1999)


def softmax() -> None:
    def value(beta: Array, x: Array, y: Array) -> Array:
        eta = x @ beta
        return jnp.sum(jnp.take_along_axis(eta, y[:, None], 1)[:, 0] - logsumexp(eta, 1))

    # The two products of the Hessian. Putting them together is left out of the time.
    def hessian(beta: Array, x: Array) -> tuple[Array, Array]:
        share = jax.nn.softmax(x @ beta, 1)
        z = (share[:, :, None] * x[:, None, :]).reshape(len(x), -1)
        return z.T @ z, x.T @ z

    beta, x = rng.normal(size=(50, 20)) / 10, rng.normal(size=(500_000, 50))
    y = rng.integers(0, 20, len(x))
    time_form("softmax", "gradient", jax.value_and_grad(value), beta, x, y)
    time_form("softmax", "hessian", hessian, beta, x)


def logit_1024_sets() -> None:
    sets = rng.normal(size=(1024, 32)) / 6
    time_form("logit_1024_sets", "gradient", for_sets(logit, 2), sets, *logit_data(100_000, 32))


def crossed_poisson(rows: int, levels: int) -> tuple[Callable[..., Array], list[np.ndarray]]:
    def value(theta: Array, x: Array, a: Array, b: Array, y: Array) -> Array:
        eta = x @ theta[:5] + theta[5:][a] + theta[5 + levels:][b]
        return jnp.sum(y * eta - jnp.exp(eta))

    a, b = rng.integers(0, levels, rows), rng.integers(0, 100, rows)
    return value, [rng.normal(size=(rows, 5)), a, b, rng.poisson(2, rows).astype(float)]


def crossed() -> None:
    value, data = crossed_poisson(1_000_000, 10_000)
    time_form("crossed", "gradient", jax.value_and_grad(value), rng.normal(size=10_105) / 9, *data)


def crossed_256_sets() -> None:
    value, data = crossed_poisson(100_000, 1000)
    sets = rng.normal(size=(256, 1105)) / 9
    time_form("crossed_256_sets", "gradient", for_sets(value, 4), sets, *data)


def censored_gamma() -> None:
    def value(theta: Array, x: Array, time: Array, event: Array) -> Array:
        shape, z = jnp.exp(theta[10]), time * jnp.exp(-x @ theta[:10])
        density = shape * jnp.log(z) - z - jnp.log(time) - gammaln(shape)
        return jnp.sum(jnp.where(event == 1, density, jnp.log(gammaincc(shape, z))))

    x, beta = rng.normal(size=(5_000_000, 10)), rng.normal(size=10) / 6
    data = x, rng.gamma(2, np.exp(x @ beta)), rng.binomial(1, 0.7, len(x)).astype(float)
    time_form("censored_gamma", "gradient", jax.value_and_grad(value), np.r_[beta, 0.7], *data)


WORKLOADS: list[Callable[[], None]] = [
    logit_200, logit_1999, softmax, logit_1024_sets, crossed, crossed_256_sets, censored_gamma
]

if __name__ == "__main__":
    by_name = {w.__name__: w for w in WORKLOADS}
    print(f"# The peer is JAX {jax.__version__}.")
    for workload in [by_name[name] for name in sys.argv[1:] or by_name]:
        workload()
