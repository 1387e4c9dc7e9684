"""Build tools. They use the standard library only."""
