"""Times JAX, PyTorch and CuPy on the workloads in docs/benchmarks.md. Usage: peers.py [WORKLOAD...]

Each likelihood call takes parameters from the host and returns results to the host, as an
optimiser needs; the data stay on the GPU. Prints CSV: workload,what,peer,median_ms (NA
if the peer fails, as by running out of memory).
"""

import os
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import cupy as cp
import jax
import jax.numpy as jnp
import numpy as np
import torch
from jax.scipy.special import gammaln, logsumexp

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # read at JAX's first use
jax.config.update("jax_enable_x64", True)
rng = np.random.default_rng(1)
N = 10_000_000
wait = cp.cuda.runtime.deviceSynchronize

JaxModel = Callable[..., jax.Array]
TorchModel = Callable[..., torch.Tensor]


def report(
    workload: str, what: str, peer: str, call: Callable[[], object], repeats: int = 30
) -> None:
    try:
        for _ in range(3):
            call()
    except (jax.errors.JaxRuntimeError, torch.OutOfMemoryError):
        print(f"{workload},{what},{peer},NA", flush=True)
        return
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    print(f"{workload},{what},{peer},{1e3 * statistics.median(times):.5f}", flush=True)


def time_jax(
    workload: str, f: JaxModel, theta: np.ndarray, *data: np.ndarray, peer: str = "jax"
) -> None:
    on_device = [jnp.asarray(d) for d in data]
    forms = {"value": f, "gradient": jax.value_and_grad(f)}
    if workload in ("logit", "mixture", "negbin"):
        forms["hessian"] = jax.hessian(f)
    for what, form in forms.items():
        compiled = jax.jit(form)
        report(workload, what, peer, lambda: jax.device_get(compiled(theta, *on_device)))


def time_torch(
    workload: str, f: TorchModel, theta: np.ndarray, *data: np.ndarray, form: str = ""
) -> None:
    on_device = [torch.as_tensor(d, device="cuda") for d in data]
    for peer, g in {"torch": f, "torch.compile": torch.compile(f, dynamic=False)}.items():

        def value() -> float:
            return g(torch.tensor(theta, device="cuda"), *on_device).item()

        def gradient() -> object:
            th = torch.tensor(theta, device="cuda", requires_grad=True)
            total = g(th, *on_device)
            total.backward()
            return total.item(), th.grad.cpu()

        report(workload, "value", peer + form, value)
        report(workload, "gradient", peer + form, gradient)


def lse_rows(th: jax.Array, t: jax.Array) -> jax.Array:
    return logsumexp(th[0] + th[1] * t[:, None], axis=1).sum()


def lse_columns(th: jax.Array, t: jax.Array) -> jax.Array:
    return logsumexp(th[0][:, None] + th[1][:, None] * t, axis=0).sum()


def lse_torch(th: torch.Tensor, t: torch.Tensor) -> torch.Tensor:
    return torch.logsumexp(th[0] + th[1] * t[:, None], 1).sum()


JAX_LAYOUTS = {"jax rows": lse_rows, "jax columns": lse_columns}


def lse(name: str = "lse", n: int = N, k: int = 32) -> None:
    theta, t = rng.normal(size=(2, k)), rng.uniform(-2, 2, n)
    for peer, f in JAX_LAYOUTS.items():
        if f is not lse_rows or n < N:  # XLA doesn't finish compiling that in 100 s
            time_jax(name, f, theta, t, peer=peer)
    time_torch(name, lse_torch, theta, t)


def lse_small() -> None:
    lse("lse_small", 10_000, 8)


def covariates(columns: int) -> np.ndarray:
    return rng.uniform(-(3**0.5), 3**0.5, (N, columns))


def logit() -> None:
    x, beta = covariates(32), rng.normal(size=32) / 6
    y = (rng.random(N) < 1 / (1 + np.exp(-x @ beta))).astype(float)

    def f(b: jax.Array, x: jax.Array, y: jax.Array) -> jax.Array:
        eta = x @ b
        return (y * eta - jax.nn.softplus(eta)).sum()

    def f_torch(b: torch.Tensor, x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
        eta = x @ b
        return (y * eta - torch.nn.functional.softplus(eta)).sum()

    @jax.jit
    def newton(b: jax.Array, x: jax.Array, y: jax.Array) -> object:
        mu = jax.nn.sigmoid(x @ b)
        return f(b, x, y), (y - mu) @ x, (x * (mu * (1 - mu))[:, None]).T @ x

    time_jax("logit", f, beta, x, y)
    time_torch("logit", f_torch, beta, x, y)
    xd, yd = jnp.asarray(x), jnp.asarray(y)
    report("logit", "hessian", "jax closed form", lambda: jax.device_get(newton(beta, xd, yd)))


def mixture() -> None:
    y = rng.normal(size=N) + 3 * rng.integers(0, 8, N)
    theta = np.stack([np.zeros(8), 3.0 * np.arange(8), np.zeros(8)])

    def f(th: jax.Array, y: jax.Array) -> jax.Array:
        weight, mean, log_sd = jax.nn.log_softmax(th[0])[:, None], th[1][:, None], th[2][:, None]
        z = (y - mean) * jnp.exp(-log_sd)
        return logsumexp(weight - log_sd - 0.5 * z * z - 0.9189385332046727, axis=0).sum()

    def f_torch(th: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
        z = (y[:, None] - th[1]) * torch.exp(-th[2])
        terms = th[0].log_softmax(0) - th[2] - 0.5 * z * z - 0.9189385332046727
        return torch.logsumexp(terms, 1).sum()

    time_jax("mixture", f, theta, y)
    time_torch("mixture", f_torch, theta, y)


def negbin() -> None:
    x, theta = covariates(8), np.append(rng.normal(size=8) / 4, 1.0)
    y = rng.negative_binomial(np.e, np.e / (np.e + np.exp(1 + x @ theta[:8]))).astype(float)

    def loglik(exp: Callable, log: Callable, lgamma: Callable) -> Callable:
        def f(th: Any, x: Any, y: Any) -> Any:
            eta, size = x @ th[:8], exp(th[8])
            constant = lgamma(y + size) - lgamma(size) - lgamma(y + 1)
            return (constant + size * th[8] + y * eta - (y + size) * log(size + exp(eta))).sum()

        return f

    time_jax("negbin", loglik(jnp.exp, jnp.log, gammaln), theta, x, y)
    time_torch("negbin", loglik(torch.exp, torch.log, torch.lgamma), theta, x, y)


def lse_batch(name: str = "lse_batch", sets: int = 1000, n: int = 100_000) -> None:
    thetas, t = rng.normal(size=(sets, 2, 32)), jnp.asarray(rng.uniform(-2, 2, n))
    for peer, f in JAX_LAYOUTS.items():
        batched = jax.jit(jax.vmap(f, (0, None)))
        report(name, "value", peer, lambda: np.asarray(batched(thetas, t)), repeats=10)


def lse_sets() -> None:
    lse_batch("lse_sets", 1_000_000, 100)


def transfer() -> None:
    host = rng.normal(size=100_000_000)
    device = cp.asarray(host)
    report("transfer", "to device", "cupy", lambda: (cp.asarray(host), wait()), repeats=5)
    report("transfer", "to host", "cupy", device.get, repeats=5)


def matmul() -> None:
    for dtype in ("float64", "float32"):
        for n in (512, 8192):
            a, b = (cp.random.standard_normal((n, n), dtype=dtype) for _ in range(2))
            repeats = 300 if n == 512 else 20
            report("matmul", f"{dtype} {n}", "cupy", lambda: (a @ b, wait()), repeats)


def copy_rate() -> float:
    """Bytes read and written in a millisecond, by copies that follow each other closely."""
    source, target = cp.random.uniform(size=10 * N), cp.empty(10 * N)
    start, end = cp.cuda.Event(), cp.cuda.Event()
    for turn in range(25):
        if turn == 5:
            start.record()
        target.data.copy_from_device_async(source.data, source.nbytes)
    end.record()
    end.synchronize()
    return float(20 * 2 * source.nbytes / cp.cuda.get_elapsed_time(start, end))


def arrays() -> None:
    rate = copy_rate()
    print(f"# Copies on the device move {rate / 1e9:.2f} TB a second.")

    def time_cupy(workload: str, what: str, doubles: float, call: Callable[[], object]) -> None:
        print(f"{workload},{what},bandwidth,{8 * doubles / rate:.5f}")
        report(workload, what, "cupy", lambda: (call(), wait()))

    def root(a: Any, b: Any, c: Any) -> Any:
        return (-b + (b * b - 4 * a * c) ** 0.5) / (2 * a)

    a, b, c = (cp.random.uniform(low, low + 1, 10 * N) for low in (1, 5, 1))
    time_cupy("quadratic", "value", 4e8, lambda: root(a, b, c))
    fused, on_jax = jax.jit(root), [jnp.from_dlpack(v) for v in (a, b, c)]
    report("quadratic", "value", "jax", lambda: fused(*on_jax).block_until_ready())
    time_cupy("x + y", "1e8", 3e8, lambda: a + b)
    time_cupy("sum", "1e8", 1e8, lambda: float(a.sum()))
    for size in ("1e4 x 1e4", "1e7 x 10", "10 x 1e7"):
        rows, columns = (int(float(extent)) for extent in size.split(" x "))
        as_in_r = a.reshape(columns, rows)
        time_cupy("colSums", size, 1e8 + columns, lambda: as_in_r.sum(axis=1))
        time_cupy("rowSums", size, 1e8 + rows, lambda: as_in_r.sum(axis=0))


WORKLOADS: list[Callable[[], None]] = [
    lse, lse_small, lse_batch, lse_sets, logit, mixture, negbin, transfer, matmul, arrays
]

if __name__ == "__main__":
    by_name = {w.__name__: w for w in WORKLOADS}
    chosen = [by_name[name] for name in sys.argv[1:] or by_name]
    versions = f"JAX {jax.__version__}, PyTorch {torch.__version__} and CuPy {cp.__version__}"
    print(f"# The peers are {versions}.")
    for workload in chosen:
        workload()
