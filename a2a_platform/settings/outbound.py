"""Outbound calls and webhooks."""

import os

from a2a_platform.settings.environment import number

# An HTTP proxy through which every call to a public address is tunnelled, such as http://user:password@proxy:3128.
A2A_OUTBOUND_PROXY = os.environ.get("A2A_OUTBOUND_PROXY", "")
# A PEM file of certificate authorities to trust beside the system's.
A2A_OUTBOUND_CA_FILE = os.environ.get("A2A_OUTBOUND_CA_FILE", "")
# Webhook calls per second to one host for one tenant, from all workers. Tenants without quotas are exempt.
A2A_WEBHOOK_RATE = number("A2A_WEBHOOK_RATE", 100)
