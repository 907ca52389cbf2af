"""The console."""

CONSOLE_APPS: list[str] = []
CONSOLE_MIDDLEWARE: list[str] = []
