"""Times CuPy and Numba on the workloads of kernels.R. Prints CSV: workload,what,peer,median_ms."""

import statistics
import time
from collections.abc import Callable
from typing import Any

import cupy as cp
import numba
import numpy as np
from numba import cuda, float32, float64

# numba-cuda 0.30 looks for this old name when it first compiles, and NumPy 2.5 has dropped it.
vars(np).setdefault("row_stack", np.vstack)

SIDE = 16
wait = cp.cuda.runtime.deviceSynchronize


def report(name: str, call: Callable[[], object], repeats: int, per: int = 1) -> None:
    times = []
    for _ in range(3 + repeats):
        start = time.perf_counter()
        call()
        wait()
        times.append(time.perf_counter() - start)
    print(f"{name},{1e3 * statistics.median(times[3:]) / per:.5f}", flush=True)


@cuda.jit
def add(x: Any, y: Any, out: Any) -> None:
    for i in range(cuda.grid(1), x.size, cuda.gridsize(1)):
        out[i] = x[i] + y[i]


@cuda.jit
def total(x: Any, out: Any) -> None:
    part = cuda.shared.array(256, float64)
    t = cuda.threadIdx.x
    own = 0.0
    for i in range(cuda.grid(1), x.size, cuda.gridsize(1)):
        own += x[i]
    part[t] = own
    half = cuda.blockDim.x // 2
    while half >= 1:
        cuda.syncthreads()
        if t < half:
            part[t] += part[t + half]
        half //= 2
    if t == 0:
        cuda.atomic.add(out, 0, part[0])


@cuda.jit
def tiled(a: Any, b: Any, out: Any) -> None:
    """Neighbouring threads go along a row, which is how NumPy stores a matrix."""
    left = cuda.shared.array((SIDE, SIDE), float32)
    right = cuda.shared.array((SIDE, SIDE), float32)
    x, y = cuda.threadIdx.x, cuda.threadIdx.y
    column, row = cuda.grid(2)
    zero = float32(0)
    result = zero
    for k in range(0, a.shape[1], SIDE):
        left[y, x] = a[row, k + x] if row < a.shape[0] and k + x < a.shape[1] else zero
        right[y, x] = b[k + y, column] if k + y < b.shape[0] and column < b.shape[1] else zero
        cuda.syncthreads()
        for j in range(SIDE):
            result += left[y, j] * right[j, x]
        cuda.syncthreads()
    if row < out.shape[0] and column < out.shape[1]:
        out[row, column] = result


def time_kernel(name: str, launch: Any, arrays: list[Any], expected: Any) -> None:
    own = [cuda.as_cuda_array(x) for x in arrays]  # or each launch would convert them
    launch(*own)
    wait()
    assert cp.allclose(arrays[-1], expected, atol=0.01)
    report(f"{name},checked,numba", lambda: launch(*own), 20)


def time_kernels() -> None:
    n = 100_000_000
    x, y = cp.random.random(n), cp.random.random(n)
    time_kernel("add", add[-(-n // 256), 256], [x, y, cp.zeros(n)], x + y)
    time_kernel("total", total[4096, 256], [x, cp.zeros(1)], x.sum())
    a, b = (cp.random.standard_normal((4096, 4096), "float32") for _ in range(2))
    time_kernel("tiled", tiled[(4096 // SIDE,) * 2, (SIDE, SIDE)], [a, b, cp.zeros_like(a)], a @ b)


def time_launches() -> None:
    source = """extern "C" __global__ void bump(float* x, int n) {
      x[blockIdx.x * n + threadIdx.x] += blockIdx.x + threadIdx.x; }"""
    kernel, x, n = cp.RawKernel(source, "bump"), cp.zeros((100, 100), "float32"), np.int32(100)

    def launches() -> None:
        for _ in range(10_000):
            kernel((100,), (100,), (x, n))

    for ours in ("CUDA C", "R", "brackets kept"):
        report(f"launch,{ours},cupy", launches, 9, per=10_000)


def time_compiling() -> None:
    zeros = cuda.to_device(np.zeros(1000))

    def first_launch() -> None:
        shift = time.time()

        @cuda.jit
        def kernel(x: Any, y: Any, out: Any) -> None:
            for i in range(cuda.grid(1), x.size, cuda.gridsize(1)):
                out[i] = x[i] + y[i] + shift

        kernel[4, 256](zeros, zeros, zeros)

    report("compile,first launch,numba", first_launch, 7)


if __name__ == "__main__":
    print(f"# The peers are CuPy {cp.__version__} and Numba {numba.__version__}.")
    time_launches()
    time_kernels()
    time_compiling()
