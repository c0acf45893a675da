"""The three Lambda entry points."""
