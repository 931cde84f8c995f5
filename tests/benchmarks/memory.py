"""A generated instance's peak memory and its time: python -m tests.benchmarks.memory"""

import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor

import ergodica as eg

CASES = [(3, 200), (3, 1000), (3, 2000), (4, 250), (6, 60), (2, 20_000)]


def measure(order, n):
    problem = eg.hamiltonian("tensor-pca", n=n, order=order, snr=1, seed=0)
    started = time.perf_counter()
    problem.bind(eg.backend("numpy"))
    elapsed = time.perf_counter() - started
    eg.sample(problem, eg.schedule("constant", beta=0.2, steps=4), seed=0)
    return elapsed, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024  # Linux counts KiB.


if __name__ == "__main__":
    print("| k | N | seconds to generate | unique entries | peak | target |")
    print("| --- " * 6 + "|")
    for order, n in CASES:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            elapsed, peak = fresh.submit(measure, order, n).result()
        packed = 4 * eg.indices.count(n, order)
        target = 1.3 * packed + 400e6
        sizes = " | ".join(f"{size / 1e9:.2f} GB" for size in (packed, peak, target))
        print(f"| {order} | {n} | {elapsed:.1f} | {sizes}{' missed' * (peak > target)} |")
