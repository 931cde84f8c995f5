"""What a study costs beyond its runs: python -m tests.benchmarks.sweeps"""

import tempfile
import time

import ergodica as eg

TRIVIAL = {
    "hamiltonian": {"name": "tensor-pca", "n": 4, "snr": 1},
    "recover": {"method": "cold-langevin", "chains": 1, "polish": False},
    "schedule": {"steps": 1},
}
REAL = {"hamiltonian": {"name": "tensor-pca", "n": 100, "snr": 2}}


def timed(study, instances, **keywords):
    started = time.perf_counter()
    result = eg.sweep(study, sweep={"instances": instances}, **keywords)
    assert (result.error == "").all()
    return time.perf_counter() - started


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as store:
        for label in "run", "read back":
            print(f"10,000 points, {label}: {timed(TRIVIAL, 10_000, store=store) / 10:.1f} ms each")
    REAL["backend"] = {"threads": 1}
    one, two = (timed(REAL, 200, workers=workers) for workers in (1, 2))
    print(
        f"200 real points: {one:.1f} s on one thread, {two:.1f} s on two workers, {one / two:.2f}×"
    )
