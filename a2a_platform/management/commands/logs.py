import time
from argparse import ArgumentParser
from typing import Any

from agents.bundles.author.command import AuthorCommand
from agents.bundles.author.remote import Remote


class Command(AuthorCommand):
    help = "Show what an agent's tasks have logged, with the key in A2A_MANAGEMENT_KEY."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("url", metavar="URL", help="the agent's URL")
        parser.add_argument("--follow", "-f", action="store_true", help="keep showing new lines")
        parser.add_argument("--lines", "-n", type=int, default=100, help="how many of the latest to begin with (100)")

    def handle(self, *, url: str, follow: bool, lines: int, **_: Any) -> None:
        for news in Remote(url).log(lines):
            self.say("".join(f"{line}\n" for line in news))
            if not follow:
                break
            time.sleep(0.5)
