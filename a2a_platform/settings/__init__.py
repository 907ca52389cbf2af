"""Django's settings, one module per concern."""

from a2a_platform.settings.api import *  # noqa: F403
from a2a_platform.settings.console import *  # noqa: F403
from a2a_platform.settings.core import *  # noqa: F403
from a2a_platform.settings.environment import *  # noqa: F403
from a2a_platform.settings.identity import *  # noqa: F403
from a2a_platform.settings.operations import *  # noqa: F403
from a2a_platform.settings.outbound import *  # noqa: F403
from a2a_platform.settings.runs import *  # noqa: F403
from a2a_platform.settings.sandbox import *  # noqa: F403
