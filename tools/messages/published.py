"""The mails and pages that the engine words while some tests run."""

import sys
from collections.abc import Sequence
from contextlib import redirect_stdout

import pytest

from tools.messages.printout import Printer, Printout, of_page
from vpcmend.notices import mail, pagerduty

IN_THIS_PROCESS = "not toolchain and not terraform"


class Collector:
    """A pytest plugin. It listens where a message gets its words, so it hears the sandbox and the simulation alike."""

    def __init__(self, printer: Printer) -> None:
        self.printer = printer
        self.printouts: list[Printout] = []

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item):
        body_of, trigger_of = mail.body, pagerduty.trigger

        def body(message, hub=None):
            self.printouts.append(self.printer(item.nodeid, message, hub))
            return body_of(message, hub)

        def trigger(dedup_key, finding, cause, hub=None):
            event = trigger_of(dedup_key, finding, cause, hub)
            self.printouts.append(of_page(item.nodeid, event, finding.names.values()))
            return event

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(mail, "body", body)
            patch.setattr(pagerduty, "trigger", trigger)
            return (yield)


def published_by(tests: Sequence[str], printer: Printer) -> tuple[list[Printout], int]:
    """Runs the tests in this process, and returns what they published and pytest's exit status."""
    collector = Collector(printer)
    with redirect_stdout(sys.stderr):
        status = pytest.main(["-q", "--capture=sys", "-m", IN_THIS_PROCESS, *tests], plugins=[collector])
    return collector.printouts, status
