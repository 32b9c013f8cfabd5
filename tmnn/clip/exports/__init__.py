"""Files for other frameworks, which compute in floating point."""
