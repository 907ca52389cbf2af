from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from agents.bundles.author import packing
from agents.bundles.author.command import AuthorCommand
from agents.bundles.author.remote import Remote


class Command(AuthorCommand):
    help = "Make a folder the agent at a URL, with the key in A2A_MANAGEMENT_KEY. Returns once it is live."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("folder", metavar="FOLDER", type=Path)
        parser.add_argument("url", metavar="URL", help="such as http://127.0.0.1:8000/a2a/TENANT/AGENT")
        parser.add_argument("--access", choices=["private", "public"], help="who may call it (at first: private)")
        parser.add_argument(
            "--allowed-hosts", metavar="HOSTS", help="the hosts that it may call, comma-separated (at first: *)"
        )

    def handle(self, *, folder: Path, url: str, access: str | None, allowed_hosts: str | None, **_: Any) -> None:
        remote = Remote(url)
        bundle = packing.pack(folder)
        self.say(f"Uploading {len(bundle) / 1024:,.0f} KB.\n")
        options = {"access": access, "allowedHosts": allowed_hosts}
        agent = remote.deploy(bundle, {name: value for name, value in options.items() if value is not None}, self.say)
        self.say(f"Revision {agent['revision']} is live, and {agent['access']}. Its card:\n{agent['cardUrl']}\n")
