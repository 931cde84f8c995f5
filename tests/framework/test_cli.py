import json
import os
import pty
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import ergodica as eg
from tests.support import references


def test_the_command_is_the_python_call(command):
    status, out, err = command(
        "recover tensor-pca --n 20 --snr 3 --method stein --seed 4 -o run.nc"
    )
    problem = eg.hamiltonian("tensor-pca", n=20, snr=3, seed=4)
    xr.testing.assert_equal(eg.load("run.nc"), found := eg.recover(problem, "stein", seed=4))
    assert (status, err) == (0, "")
    assert f"{float(found.estimate_overlap):.4f}" in out


@pytest.mark.parametrize("example", [references.KOFIDIS_REGALIA, references.KOLDA_MAYO])
def test_published_eigenvalues(command, example):
    np.save("my tensor.npy", references.published(*example))
    assert f"{example[2]:.4f}" in command("recover 'my tensor.npy' --seed 0")[1].split()


def test_options_reach_their_components(command):
    status, *_ = command(
        "sample tensor-pca --n=9 --relative-snr 1 --hamiltonian.seed 5 --seed 6 --time 1 "
        "--schedule.beta inf --step 0.01 --dtype float64 --statistics energy,ergodic-mean "
        "--no-pool --draws 0.5,1 --chains 2 -o run.nc"
    )
    run = eg.load("run.nc")
    config = json.loads(run.attrs["config"])
    assert (status, config["seed"], config["hamiltonian"]["parameters"]["seed"]) == (0, 6, 5)
    assert (run.ergodic_mean.shape, run.state.dtype) == ((2, 9), np.float64)
    np.testing.assert_allclose([run.time, run.step_size], [[0.5, 1], [0.01, 0.01]])


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("recover", "Name a Hamiltonian or a file"),
        ("recover tensor-pac", "Did you mean 'tensor-pca'"),
        ("recover absent.npy", "No such file"),
        ("recover tensor-pca --nn 9 --snr 1", "not its parameters: nn"),
        ("recover tensor-pca --n 9 --snr 1 --bta 1", "Did you mean 'beta'"),
        ("recover tensor-pca --n 9 --snr 1 --n 8", "given twice"),
        ("recover tensor-pca --n 9 --snr -1", "snr must be at least 0"),
        ("recover tensor-pca --n 9 --snr 1 extra", "'extra' is not an option"),
        ("recover tensor-pca --n 9 --snr 1 --chains many", "chains must be a whole number"),
        ("recover tensor-pca --n 9 --snr 1 --method", "expected one argument"),
        ("recover tensor-pca --n 9 --snr 1 --statistics oja --pool", "schedule.pool or oja.pool"),
        ("recover tensor-pca --n 9 --snr 1 --order 4 --method ergodic-mean", "augmented-moment"),
        ("recover tensor-pca --n 99999 --snr 1", "GB"),
        ("recover tensor-pca --n 99999 --snr 1 -o absent/run.nc", "Cannot write absent/run.nc"),
        ("recover tensor-pca --n 9 --snr 1 -o .", "folder"),
        ("sample tensor-pca --n 9 --snr 1", "needs beta"),
        ("sample tensor-pca --n 9 --snr 1 --beta 1 --start x.npy", "start must be a .npy file"),
        ("plugins langvin", "Did you mean 'langevin'"),
    ],
)
def test_bad_input_exits_2_with_one_line(command, words, cause):
    status, out, err = command(words)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err


def test_the_output_never_replaces_the_input(command):
    np.save("y.npy", np.eye(3))
    assert command("recover y.npy -o ./y.npy")[0] == 2
    np.testing.assert_array_equal(np.load("y.npy"), np.eye(3))


def test_help_and_plugins_come_from_the_components(command):
    assert "--averaging-time" in command("recover tensor-pca --method oja --help")[1]
    assert "--relative-snr" in command("plugins tensor-pca")[1]
    assert "[can run here]" in command("plugins")[1]


def test_a_terminal_gets_a_bar_and_ctrl_c_exits_cleanly(tmp_path):
    words = "sample tensor-pca --n 30 --snr 0 --beta 0.1 --time 1e7 -o run.nc"
    ours, theirs = pty.openpty()
    process = subprocess.Popen(
        [sys.executable, "-m", "ergodica", *words.split()],
        stderr=theirs,
        cwd=tmp_path,
        env=os.environ | {"TERM": "xterm"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    os.close(theirs)
    shown = b""
    while b"sample (1/1)" not in shown:
        shown += os.read(ours, 4096)
    process.send_signal(signal.SIGINT)
    while b"interrupted" not in shown:
        shown += os.read(ours, 4096)
    assert process.wait() == 130
    os.close(ours)
    assert b"Traceback" not in shown
    assert not list(Path(tmp_path).iterdir())
