"""Prints the messages that the tests can produce, for someone to read."""
