"""`python -m tests.chaos`: tasks, subscribers and webhooks, while processes and servers are killed."""

import argparse

from tests.chaos.storm import Storm

parser = argparse.ArgumentParser(prog="python -m tests.chaos")
parser.add_argument("shapes", nargs="*", default=["cluster", "embedded"])
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--tasks", type=int, default=2000)
parser.add_argument("--rounds", type=int, default=5, help="how often each fault strikes")
options = parser.parse_args()

for shape in options.shapes:
    print(f"{shape}: {Storm(shape, options.seed, options.tasks, options.rounds).run()}", flush=True)
