"""Messages as text, each printed only if no earlier one reads like it."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from vpcmend.model.notice import Digest, Group, Hub, Message
from vpcmend.notices import chat
from vpcmend.notices.mail import body, subject

_PARTICULAR = re.compile(r'"[^"\n]*"|\b(?:role|user)/[\w.-]+|\b[a-z]+(?:-[a-z]+)?-[0-9a-f]+\b|\b[0-9a-f]{16}\b|\d+')
_RUN_OF_PARTICULARS = re.compile(r"#(?:(?:[ ,./:()-]|and|more)*#)*")
# These say who and what, in the same way in every mail.
_IDENTIFYING_PART = re.compile(r"WHO\n|IDS\n|MANAGED AS\n|Resource: |Account: |Finding |By `|Ids: |https://")


class Printout(NamedTuple):
    source: str  # the row or the test
    text: str
    names: tuple[str, ...]  # the Name tags in it

    @property
    def shape(self) -> tuple[str, ...]:
        """The lines that are left without ids, Names, numbers and callers, and without repeats."""
        parts = [part for part in self.text.split("\n\n") if not _IDENTIFYING_PART.match(part)]
        text = _PARTICULAR.sub("#", "\n".join(parts))
        for name in sorted(self.names, key=len, reverse=True):
            text = re.sub(rf"(?<![\w-]){re.escape(name)}(?![\w-])", "#", text)
        return tuple(dict.fromkeys(_RUN_OF_PARTICULARS.sub("#", text).splitlines()))


Printer = Callable[[str, Message, Hub | None], Printout]


def of_mail(source: str, message: Message, hub: Hub | None) -> Printout:
    return Printout(source, f"Subject: {subject(message)}\n\n{body(message, hub)}", _names_in(message))


def of_chat(source: str, message: Message, hub: Hub | None) -> Printout:
    content = json.loads(chat.body(message, hub))["content"]
    return Printout(source, f"Title: {content['title']}\n\n{content['description']}\n", _names_in(message))


def _names_in(message: Message) -> tuple[str, ...]:
    if isinstance(message, Digest):
        findings = list(message.findings)
    elif isinstance(message, Group):
        findings = [notice.finding for notice in message.notices]
    else:
        findings = [message.finding]
    return tuple({name for finding in findings for name in finding.names.values()})


def of_page(source: str, event: Mapping[str, Any], names: Iterable[str]) -> Printout:
    payload = event["payload"]
    parts = [f"Page ({payload['severity']}): {payload['summary']}"]
    for heading, value in payload["custom_details"].items():
        lines = value if isinstance(value, list) else [value]
        parts.append("\n".join([heading.upper(), *lines]))
    return Printout(source, "\n\n".join(parts) + "\n", tuple(names))


def distinct(printouts: Iterable[Printout]) -> list[Printout]:
    """Returns the first printout of each shape."""
    by_shape: dict[tuple[str, ...], Printout] = {}
    for printout in printouts:
        by_shape.setdefault(printout.shape, printout)
    return list(by_shape.values())
