"""How events and outputs look on the wire: Tutti's native protocol, or the application's own formats."""
