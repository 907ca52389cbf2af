"""The author's side, behind init, dev, deploy and logs. It needs no settings and no database."""
