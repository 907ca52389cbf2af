"""Succeeds where the cluster shape can be tested."""

import sys

from tests.harness import servers

sys.exit(not servers.installed())
