"""One module a command, or a family of them. Each imports its work when it runs, so that `--help` is quick."""
