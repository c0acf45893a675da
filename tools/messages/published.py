"""The mails and pages that the engine words while some tests run."""

import sys
from collections.abc import Sequence
from contextlib import redirect_stdout

import pytest

from tools.messages.printout import Printout, of_mail, of_page
from vpcmend.notices import mail, pagerduty

QUICK = "not slow and not toolchain and not terraform"


class Collector:
    """A pytest plugin. It listens where a message gets its words, so it hears the sandbox and the simulation alike."""

    def __init__(self) -> None:
        self.printouts: list[Printout] = []

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item):
        body_of, trigger_of = mail.body, pagerduty.trigger

        def body(message, hub=None):
            text = body_of(message, hub)
            self.printouts.append(of_mail(item.nodeid, message, text))
            return text

        def trigger(dedup_key, finding, cause, hub=None):
            event = trigger_of(dedup_key, finding, cause, hub)
            self.printouts.append(of_page(item.nodeid, event, finding.names.values()))
            return event

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(mail, "body", body)
            patch.setattr(pagerduty, "trigger", trigger)
            return (yield)


def published_by(tests: Sequence[str]) -> tuple[list[Printout], int]:
    """Runs the tests in this process, and returns what they published and pytest's exit status."""
    collector = Collector()
    with redirect_stdout(sys.stderr):
        status = pytest.main(["-q", "--capture=sys", "-m", QUICK, *tests], plugins=[collector])
    return collector.printouts, status
