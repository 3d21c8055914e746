"""Times NumPyro's NUTS with vectorised chains, in float64, for sampling-peers.R.

FOLDER has a file of doubles for each column of the data, by rows. The draws go to FOLDER/draws, in
the order of R's array [iteration, chain, parameter]. The last line printed has the seconds to start
the device and compile, the seconds from a seed to draws on the host, and the divergent draws.
"""

import argparse
import os
import time
from pathlib import Path
from typing import Any

import jax
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax import Array
from numpyro.infer import MCMC, NUTS

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
jax.config.update("jax_enable_x64", True)


def normals(name: str, n: int) -> Any:
    return numpyro.sample(name, dist.Normal().expand([n]))


def schools(y: Array, sigma: Array) -> None:
    mu = numpyro.sample("mu", dist.Normal(0, 5))
    tau = numpyro.sample("tau", dist.HalfCauchy(5))
    numpyro.sample("y", dist.Normal(mu + tau * normals("z", len(y)), sigma), obs=y)


def logit(y: Array, x: Array) -> None:
    numpyro.sample("y", dist.BernoulliLogits(x @ normals("beta", x.shape[1])), obs=y)


def hierarchical(y: Array, x: Array) -> None:
    """`y` is [group, row] and `x` is [group, row, covariate], so there is nothing to gather."""
    mu = numpyro.sample("mu", dist.Normal())
    tau = numpyro.sample("tau", dist.HalfNormal())
    intercept = mu + tau * normals("z", len(y))
    eta = intercept[:, None] + x @ normals("beta", x.shape[-1])
    numpyro.sample("y", dist.BernoulliLogits(eta), obs=y)


MODELS = {model.__name__: model for model in (schools, logit, hierarchical)}


def read_data(folder: Path, model: str) -> tuple[np.ndarray, np.ndarray]:
    y = np.fromfile(folder / "y")
    if model == "schools":
        return y, np.fromfile(folder / "sigma")
    if model == "hierarchical":
        y = y.reshape(int(np.fromfile(folder / "g").max()), -1)
    return y, np.fromfile(folder / "x").reshape(*y.shape, -1)


def measure(folder: Path, model: str, chains: int, metric: str, iterations: int) -> None:
    # MCMC.run() compiles its loop as it goes, unless the whole of it is compiled first.
    def sample(key: Array, data: tuple[Array, Array]) -> tuple[dict[str, Array], Array]:
        mcmc = MCMC(
            NUTS(MODELS[model], dense_mass=metric == "dense"), num_warmup=iterations,
            num_samples=iterations, num_chains=chains, chain_method="vectorized",
            progress_bar=False,
        )
        mcmc.run(key, *data)
        return mcmc.get_samples(group_by_chain=True), mcmc.get_extra_fields()["diverging"].sum()

    data = read_data(folder, model)
    start = time.perf_counter()
    inputs = jax.block_until_ready((jax.random.PRNGKey(1), jax.device_put(data)))
    compiled = jax.jit(sample).lower(*inputs).compile()
    ready = time.perf_counter()
    draws, divergent = jax.device_get(compiled(*inputs))
    end = time.perf_counter()

    parameters = [x.reshape(chains, iterations, -1).transpose(2, 0, 1) for x in draws.values()]
    np.ascontiguousarray(np.concatenate(parameters)).tofile(folder / "draws")
    print(
        f"# The peer is NumPyro {numpyro.__version__} with JAX {jax.__version__},",
        f"whose device is {jax.devices()[0].device_kind}.",
    )
    print(ready - start, end - ready, divergent)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("model", choices=MODELS)
    parser.add_argument("chains", type=int)
    parser.add_argument("metric", choices=["diagonal", "dense"])
    parser.add_argument("iterations", type=int, help="of warm-up, and again of sampling")
    measure(**vars(parser.parse_args()))
