import os

import pytest
from hypothesis import settings

if os.environ.get("PYTEST_XDIST_WORKER"):  # The workers already fill the cores.
    os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(params=["numpy-float32", "numpy-float64", "strict-float64"])
def backend(request):
    """Each backend that the shared code must agree on."""
    import ergodica as eg
    from ergodica.testing import StrictBackend

    name, dtype = request.param.split("-")
    return StrictBackend(dtype) if name == "strict" else eg.backend(name, dtype=dtype)


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Run `ergodica WORDS` in an empty folder. Give its status, output and errors."""
    import shlex

    from ergodica.cli import main

    monkeypatch.chdir(tmp_path)

    def run(words):
        return main(shlex.split(words)), *capsys.readouterr()

    return run


@pytest.fixture
def registry():
    """The registry, which forgets afterwards what the test added."""
    from ergodica.registry import installed

    installed.cache_clear()
    yield installed
    installed.cache_clear()
