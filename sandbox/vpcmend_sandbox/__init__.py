"""A local AWS with the real handlers wired in."""
