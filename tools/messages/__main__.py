"""Print every distinct mail that the checks' rows lead to, and every mail and page that some tests publish.

Read them after a change of wording. Each should say in ten seconds what broke, for whom, and what to run.
"""

import argparse
import sys

from tools.messages.printout import distinct, of_chat, of_mail
from tools.messages.published import published_by
from vpcmend.checks import CHECKS

PUBLISHING_TESTS = ("tests/engine", "tests/commands", "tests/checks", "tests/cures", "tests/load")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.messages", description=__doc__)
    parser.add_argument("checks", nargs="*", metavar="CHECK", help="only the rows of these checks")
    parser.add_argument("--no-names", action="store_true", help="as if no resource of the rows had a Name tag")
    parser.add_argument("--chat", action="store_true", help="print each mail as chat would get it")
    parser.add_argument(
        "--tests", nargs="*", metavar="PATH", help=f"also run these tests, by default {' '.join(PUBLISHING_TESTS)}"
    )
    arguments = parser.parse_args()
    if unknown := sorted(set(arguments.checks) - CHECKS.keys()):
        parser.error(f"there is no check {unknown[0]}; the checks are {', '.join(CHECKS)}")

    printer = of_chat if arguments.chat else of_mail
    published, status = [], 0
    if arguments.tests is not None:
        published, status = published_by(arguments.tests or PUBLISHING_TESTS, printer)

    from tools.messages.rows import HUB, messages_of  # after pytest, which rewrites a module's asserts as it loads

    of_rows = [
        printer(f"{check}: {row}", message, HUB)
        for check in arguments.checks or CHECKS
        for row, message in messages_of(check, named=not arguments.no_names)
    ]
    for number, printout in enumerate(distinct([*of_rows, *published]), 1):
        print(f"======== {number}. {printout.source}\n{printout.text}")
    return status


if __name__ == "__main__":
    sys.exit(main())
