"""The entry point, which turns any error into one clear line."""

import atexit
import gc
import os
import sys
from typing import Annotated

import typer

from vpcmend.model.text import plain
from vpcmend_cli.commands.group import LazyGroup

ALLOCATIONS_BETWEEN_COLLECTIONS = 200_000

app = typer.Typer(
    cls=LazyGroup,
    help="Finds the VPC networking calls that report success and leave something wrong.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version  # slow to import, and `--help` doesn't need it

        print(f"vpcmend {version('vpcmend')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


def main() -> None:
    # A command builds many objects that last until it ends. Searching those for garbage takes a fifth of its time.
    gc.set_threshold(ALLOCATIONS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    try:
        sys.exit(app(args=sys.argv[1:] or ["--help"], standalone_mode=False))
    except Exception as error:
        if os.environ.get("VPCMEND_TRACEBACK"):
            raise
        from vpcmend_cli.output.errors import explain  # imports botocore, which `--help` shouldn't wait for

        print(f"vpcmend: {plain(explain(error))}", file=sys.stderr)
        sys.exit(2)
