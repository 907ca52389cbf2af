"""`python -m benchmarks [SUITE…]`: each suite is a module here with `async def run(bench)`."""

import argparse
import pkgutil
from importlib import import_module
from pathlib import Path

import uvloop

from benchmarks.kit.bench import Bench

SUITES = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)]) if not module.ispkg]
SUITES.remove("__main__")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"{', '.join(SUITES)} (default: all but soak)")
    parser.add_argument("--seconds", type=float, default=5, help="length of each timed load")
    options = parser.parse_args()
    usual = sorted((name for name in SUITES if name != "soak"), key=lambda name: name != "core")
    with Bench(options.seconds) as bench:
        for name in options.suites or usual:
            suite = import_module(f"benchmarks.{name}")
            print(f"\n## {name}: {suite.__doc__.splitlines()[0]}\n", flush=True)
            uvloop.run(suite.run(bench))
        print("\nGoals missed: " + "; ".join(bench.missed) if bench.missed else "\nEvery goal was met.")


if __name__ == "__main__":
    main()
