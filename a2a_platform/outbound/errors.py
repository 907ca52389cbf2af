"""Why a call failed. The messages may be shown to a tenant: they hold no path, credential or resolved address."""


class OutboundError(Exception):
    pass


class Forbidden(OutboundError):
    """The guard refused, and nothing was sent."""


class Unreachable(OutboundError):
    """The name, the connection, TLS or HTTP itself failed."""


class TimedOut(Unreachable):
    pass


class TooLarge(OutboundError):
    """The response is past the caller's limit."""
