"""Outbound calls and webhooks."""

import os

# An HTTP proxy through which every call to a public address is tunnelled, such as http://user:password@proxy:3128.
A2A_OUTBOUND_PROXY = os.environ.get("A2A_OUTBOUND_PROXY", "")
# A PEM file of certificate authorities to trust beside the system's.
A2A_OUTBOUND_CA_FILE = os.environ.get("A2A_OUTBOUND_CA_FILE", "")
