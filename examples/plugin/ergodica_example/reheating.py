import attrs

import ergodica as eg


@attrs.frozen
class Reheat(eg.Schedule):
    """Quench, reheat while averaging, then cool from the top eigenvector of the average."""

    warmth: float = eg.parameter("β·s while reheating.", 0.4, at_least=0)
    steps: int = eg.parameter("The length of each stage.", 100, at_least=1)

    def stages(self, problem: eg.Hamiltonian, scale: float) -> list[eg.Stage]:
        moment = eg.statistic("augmented-moment")
        return [
            eg.Stage("quench", 3 / scale, steps=self.steps),
            eg.Stage("reheat", self.warmth / scale, steps=self.steps, statistics=[moment]),
            eg.Stage(
                "cool",
                lambda done: (1 + 2 * done) / scale,
                steps=self.steps,
                start=eg.estimate_of(moment),
            ),
        ]
