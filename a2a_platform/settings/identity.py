"""People, clients and OAuth."""

IDENTITY_MIDDLEWARE: list[str] = []
