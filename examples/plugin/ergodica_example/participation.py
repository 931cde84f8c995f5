import attrs

import ergodica as eg


@attrs.frozen
class Participation(eg.Trace):
    """The share of the sites that carry a chain: 1/3 at a uniform point, 1/N on an axis."""

    name, long_name = "participation", "participation ratio"

    def measure(self, snapshot: eg.Snapshot, context: eg.Context) -> eg.Array:
        return 1 / context.xp.mean(snapshot.position**4, axis=1)
