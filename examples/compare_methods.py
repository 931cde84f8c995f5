"""Every method's 50% threshold and cost, at the budget of gradient calls that `auto` takes.

It prints the tables of docs/methods.md. Spectral methods spend their budget on phase 2.
"""

import sys

import ergodica as eg

QUICK = "--quick" in sys.argv
METHODS = [
    *("auto", "stein", "ergodic-mean", "augmented-moment", "oja", "ideal-warm-start"),
    *("anneal", "cold-langevin", "power-iteration", "amp", "averaged-gradient"),
    *("partial-trace", "unfolding"),
]
EVEN = [method for method in METHODS if method != "ergodic-mean"]
CASES = [  # The order, n, the calls of `auto`'s first phase, strengths, methods and instances.
    (3, 256, 60 * 256, [0.28, 0.34, 0.4, 0.5], METHODS, 12),
    (4, 48, 6 * 48**2, [0.13, 0.18, 0.23, 0.29, 0.37], EVEN, 24),
    (3, 64, 60 * 64, [0.3, 0.38, 0.46, 0.56], ["auto", "unfolding", "sum-of-squares"], 48),
    (3, 128, 60 * 128, [0.3, 0.35, 0.4], ["auto", "anneal", "cold-langevin"], 150),
]
if QUICK:
    CASES = [(3, 6, 0, [1.0], METHODS, 1)]

for order, n, exploring, strengths, methods, instances in CASES:
    budget = exploring + 64 * 150
    study = eg.sweep(
        hamiltonian={"name": "tensor-pca", "order": order, "n": n},
        recover={"draws": 0},
        schedule={"budget": budget},
        sweep={"method": methods, "relative_snr": strengths, "instances": instances},
        store="compare_methods.store",
    )
    rate, cost = (
        study.ergodica.success().rate,
        study[["gradient_calls", "seconds"]].mean(["relative_snr", "instance"]),
    )
    threshold = study.ergodica.threshold()
    print(f"\nk = {order}, N = {n}, {instances} instances, a budget of {budget:,} calls\n")
    print(f"| method | threshold | success at {', '.join(map(str, strengths))} | calls | seconds |")
    print("| --- " * 5 + "|")
    for place, method in enumerate(methods):
        rates = ", ".join(f"{share:.0%}" for share in rate[place].values)
        spent = f"{cost.gradient_calls[place]:,.0f} | {cost.seconds[place]:.2f}"
        print(f"| `{method}` | {threshold[place]:.3f} | {rates} | {spent} |")
