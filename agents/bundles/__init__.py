"""Tenants' own code: uploads, builds, and the sandboxes that run it."""

NO_SANDBOX = "Bundles need a sandbox, and none can start on this worker"


class NoRoom(Exception):
    """This worker cannot take on the bundle at present, although it can start sandboxes."""
