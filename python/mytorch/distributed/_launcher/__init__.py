"""Starts the ranks of one node, watches them, and restarts them with the other nodes."""
