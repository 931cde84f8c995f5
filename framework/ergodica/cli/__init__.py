"""The `ergodica` command."""

import argparse
import importlib.metadata
import os
import signal
import sys
from collections.abc import Sequence

from ergodica.cli import catalogue, checks, runs, studies
from ergodica.errors import ErgodicaError

_COMMANDS = {
    "recover": runs.recover,
    "sample": runs.sample,
    "run": studies.run,
    "plot": studies.plot,
    "plugins": catalogue.plugins,
    "check": checks.check,
}


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. Bad input exits with 2, and Ctrl-C with 130."""
    arguments = sys.argv[1:] if arguments is None else list(arguments)
    command = _parser().parse_args(arguments[:1] or ["--help"]).command
    # An exit, unlike the default death, lets a study stop its workers and a draft file be removed.
    former = signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    try:
        status = _COMMANDS[command](arguments[1:])
        sys.stdout.flush()
    except ErgodicaError as error:
        print(f"ergodica: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("ergodica: interrupted.", file=sys.stderr)
        return 130
    except BrokenPipeError:  # The reader has left. This stops Python from flushing again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    finally:
        signal.signal(signal.SIGTERM, former)
    return status


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "ergodica",
        description="Markov chains on spheres, and tensor PCA by ergodic averaging.",
        epilog="Try: ergodica recover tensor-pca --n 200 --snr 2.5",
    )
    version = importlib.metadata.version("ergodica")
    parser.add_argument("--version", action="version", version=f"ergodica {version}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, command in _COMMANDS.items():
        commands.add_parser(name, help=command.__doc__)
    return parser
