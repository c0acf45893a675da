"""The wording and the format of what is published: one module for each kind of reader. All of it is pure."""
