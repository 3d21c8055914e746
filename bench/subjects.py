"""Times JAX and PyTorch on likelihoods with a term for each subject.

Usage: subjects.py [WORKLOAD...]. The method and the output are those of peers.py.
"""

import sys
from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import torch
from jax import Array

from peers import rng, time_jax, time_torch

Arrays = tuple[np.ndarray, np.ndarray, np.ndarray]
LOG_ROOT_2PI = 0.9189385332046727


def hmm_unstacked(th: Array, y: Array, length: Array, unroll: int, recompute: bool) -> Array:
    """Rows of `th`: means, log sds, transition logits. `y` is [step, subject], padded."""
    mean, precision, move = th[0], jnp.exp(-th[1]), jax.nn.softmax(th[2:], axis=1)
    states = range(3)

    # One vector for each state, so that XLA fuses a step instead of calling a 3 x 3 product.
    def step(carry: Any, now: tuple[Array, Array]) -> tuple[Any, None]:
        (prior, total), (t, y_t) = carry, now
        z = [(y_t - mean[k]) * precision[k] for k in states]
        joint = [prior[k] * precision[k] * jnp.exp(-0.5 * z[k] * z[k]) for k in states]
        scale = sum(joint)
        prior = [sum(joint[j] * move[j, k] for j in states) / scale for k in states]
        return (prior, total + jnp.where(t < length, jnp.log(scale), 0)), None

    start = [jnp.full(length.shape, 1 / 3)] * 3, jnp.zeros(length.shape)
    body = jax.checkpoint(step, prevent_cse=False) if recompute else step
    (_, total), _ = jax.lax.scan(body, start, (jnp.arange(len(y)), y), unroll=unroll)
    return total.sum() - LOG_ROOT_2PI * length.sum()


def hmm_stacked(th: Array, y: Array, length: Array, unroll: int, recompute: bool) -> Array:
    mean, precision = th[0][:, None], jnp.exp(-th[1])[:, None]
    move = jax.nn.softmax(th[2:], axis=1)[:, :, None]

    def step(prior: Array, now: tuple[Array, Array]) -> tuple[Array, Array]:
        t, y_t = now
        z = (y_t - mean) * precision
        joint = prior * precision * jnp.exp(-0.5 * z * z)
        scale = joint.sum(0)
        return (joint[:, None] * move).sum(0) / scale, jnp.where(t < length, scale, 1)

    body = jax.checkpoint(step, prevent_cse=False) if recompute else step
    start = jnp.full((3, len(length)), 1 / 3)
    _, scales = jax.lax.scan(body, start, (jnp.arange(len(y)), y), unroll=unroll)
    return jnp.log(scales).sum() - LOG_ROOT_2PI * length.sum()


def hmm_data(subjects: int = 100_000, steps: int = 100) -> Arrays:
    theta = np.vstack([[-2.0, 0, 2], np.zeros(3), 2 * np.eye(3)])
    length = rng.integers(5, steps + 1, subjects)
    state = rng.integers(0, 3, (steps, subjects))
    for t in range(1, steps):
        state[t] = np.where(rng.random(subjects) < 0.7, state[t - 1], state[t])
    y = rng.normal(theta[0][state])
    return theta, np.where(np.arange(steps)[:, None] < length, y, 0), length


def hmm() -> None:
    arguments = hmm_data()
    for name, form in {"unstacked": hmm_unstacked, "stacked": hmm_stacked}.items():
        for unroll, recompute in ((4, False), (10, True)):
            f = partial(form, unroll=unroll, recompute=recompute)
            time_jax("hmm", f, *arguments, peer=f"jax {name}" + " recomputed" * recompute)


def mixed_logit_data(
    subjects: int = 10_000, choices: int = 10, options: int = 4, draws: int = 500, k: int = 6
) -> Arrays:
    """Gives the other options' attributes less the chosen one's: [option, choice, subject, k]."""
    theta = np.stack([rng.normal(size=k) / 2, np.full(k, -0.75)])
    x = rng.normal(size=(options, choices, subjects, k))
    beta = rng.normal(theta[0], np.exp(theta[1]), (subjects, k))
    utility = (x * beta).sum(-1) + rng.gumbel(size=x.shape[:3])
    ranked = np.take_along_axis(x, np.argsort(-utility, axis=0)[..., None], axis=0)
    return theta, ranked[1:] - ranked[0], rng.normal(size=(k, draws))


def product(x: Any, beta: Any) -> Any:
    return x @ beta


def fused(x: Any, beta: Any) -> Any:
    return sum(x[..., k, None] * beta[k] for k in range(len(beta)))


def mixed_logit_loglik(xp: ModuleType, utility: Callable) -> Callable:
    def f(th: Any, x: Any, draws: Any) -> Any:
        beta = th[0][:, None] + xp.exp(th[1])[:, None] * draws
        odds = 1 + sum(xp.exp(utility(option, beta)) for option in x)
        return xp.log(xp.exp(-xp.log(odds).sum(0)).mean(1)).sum()

    return f


def mixed_logit() -> None:
    arguments = mixed_logit_data()
    for name, utility in {"product": product, "fused": fused}.items():
        time_jax("mixed_logit", mixed_logit_loglik(jnp, utility), *arguments, peer=f"jax {name}")
        time_torch("mixed_logit", mixed_logit_loglik(torch, utility), *arguments, form=f" {name}")


if __name__ == "__main__":
    by_name = {"hmm": hmm, "mixed_logit": mixed_logit}
    print(f"# The peers are JAX {jax.__version__} and PyTorch {torch.__version__}.")
    for workload in sys.argv[1:] or by_name:
        by_name[workload]()
