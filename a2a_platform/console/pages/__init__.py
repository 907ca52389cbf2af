"""Each module registers its pages with the site."""

from a2a_platform.console.pages import (  # noqa: F401
    agents,
    builds,
    cards,
    clients,
    dashboard,
    installation,
    keys,
    people,
    playground,
    records,
    settings,
    tasks,
)
