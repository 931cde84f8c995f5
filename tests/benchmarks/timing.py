"""Import this first: it lifts settings that handicap the peers' BLAS before NumPy loads."""

import os
import time

for handicap in "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE":
    os.environ.pop(handicap, None)


def seconds(action, repeats=3):
    """The best of a few calls, after one that compiles and fills caches."""
    action()
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        action()
        times.append(time.perf_counter() - started)
    return min(times)


def report(case, ours, peer, name, target):
    missed = " missed" if peer / ours < target else ""
    times = f"{1e3 * ours:,.1f} ms | {name}: {1e3 * peer:,.1f} ms"
    print(f"| {case} | {times} | {peer / ours:.1f}× | {target}×{missed} |", flush=True)
