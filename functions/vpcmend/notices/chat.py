"""Amazon Q Developer's custom notifications, which Slack and Teams each render as their own dialect of Markdown.

The two dialects share no way to escape a character. So the message uses only what both read alike, code spans and
code blocks, and in its prose whatever either would act on gives way to a look-alike.
"""

import json
import re

from vpcmend.model.finding import Finding, Status
from vpcmend.model.notice import Digest, Group, Hub, Message, Notice
from vpcmend.model.text import first_few
from vpcmend.notices import commands, wording
from vpcmend.notices.commands import Command
from vpcmend.notices.links import console_link
from vpcmend.notices.prose import CUT, Block, blocks, clip, excerpt, size

TITLE_CHARACTERS = 250
DESCRIPTION_CHARACTERS = 8_000
LISTED = 10

GAP = "\N{ZERO WIDTH SPACE}"
LOOK_ALIKES = str.maketrans(
    {
        "@": "\N{FULLWIDTH COMMERCIAL AT}",
        "<": "\N{SINGLE LEFT-POINTING ANGLE QUOTATION MARK}",
        ">": "\N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK}",
        "*": "\N{ASTERISK OPERATOR}",
        "~": "\N{TILDE OPERATOR}",
        "`": "'",
    }
)
EMPHASIS = re.compile(r"(?<![^\W_])_|_(?![^\W_])")  # an underscore inside a word is text in both dialects
LINK_SYNTAX = re.compile(r"\](?=[(\[:])|:(?=//)|&(?=#?\w+;)")  # where a link, a URL or an entity can be broken
# Slack reads mentions, links and entities even inside a code block.
LIVE_IN_CODE = re.compile(r"```|<[!@#]|<\w+:|(?<!\w)@|@(?:channel|here|everyone)|&#?\w+;")
WITHHELD = "[A command is left out, since chat would act on a character in it. `vpcmend findings` prints it.]"


def body(message: Message, hub: Hub | None = None) -> str:
    if isinstance(message, Digest):
        headline = wording.digest_headline(message)
        description = _digest(message, hub)
        thread = f"run-{message.run}"
    elif isinstance(message, Group):
        headline = wording.group_headline(message)
        description = _group(message, hub)
        thread = message.cause.key if message.cause else message.notices[0].finding.id
    else:
        headline = wording.headline(message)
        description = _notice(message, hub)
        thread = message.finding.id
    title = _escape(clip(headline, TITLE_CHARACTERS))[:TITLE_CHARACTERS]
    return json.dumps(
        {
            "version": "1.0",
            "source": "custom",
            "content": {"textType": "client-markdown", "title": title, "description": description},
            "metadata": {"threadId": clip(thread, 100), "summary": title, "enableCustomActions": False},
        }
    )


def _notice(notice: Notice, hub: Hub | None) -> str:
    finding = notice.finding
    where = _where(finding)
    people = [f"By {_code_span(party)}" for party in wording.parties(finding, 3)]
    people += [f"Managed as {_code_span(owner)}" for owner in wording.owners(finding, 2)]
    footer = [
        *_commands(commands.for_finding(finding, hub)),
        *people,
        _ids(finding),
        where,
        console_link(finding),
        f"Finding {_code_span(clip(finding.id, 64))} ({_escape(clip(finding.check, 64))})",
    ]
    room = _room_beside(footer)
    advice = "" if finding.status is Status.RESOLVED else _prose(finding.advice, room * 2 // 3)
    why_ended, happened = wording.ending(finding)
    if why_ended:
        happened = f"Why it ended: {why_ended}\nWhat had happened: {happened}"
    paragraphs = [_prose(happened, room - len(advice))]
    if advice:
        paragraphs.append(f"What to do:\n\n{advice}")
    return _join(paragraphs + footer)


def _room_beside(paragraphs: list[str]) -> int:
    """Returns how many characters these leave for the detail and the advice, less a margin for their headings."""
    return DESCRIPTION_CHARACTERS - len(_join(paragraphs)) - 30


def _group(group: Group, hub: Hub | None) -> str:
    worst = group.notices[0].finding
    entries = first_few([_escape(wording.group_entry(notice)) for notice in group.notices], LISTED)
    footer = [*entries, *_commands(commands.for_group(group, hub)), _ids(worst)]
    why_ended, detail = wording.ending(worst)
    if group.is_one_fix:
        findings = [notice.finding for notice in group.notices]
        cures = [finding.advice for finding in findings if finding.advice != "Nothing."]
        story = "\n".join([wording.shared_detail(findings), *dict.fromkeys(cures)])
        return _join([_prose(story, _room_beside(footer)), *footer])
    if worst.status is not Status.OPEN:
        reason = f"Why the first of them ended: {_escape(clip(why_ended, 1_000))}" if why_ended else ""
        return _join([reason, *footer])
    about = [f"The first of them: {_where(worst)}", *(f"By {_code_span(party)}" for party in wording.parties(worst, 3))]
    room = _room_beside(about + footer)
    for_all = wording.cure_for_all(group)
    if for_all and size(for_all) <= room // 2:
        advice = f"What to do about them all:\n\n{_prose(for_all, room * 2 // 3)}"
    else:
        advice = f"What to do about the first:\n\n{_prose(worst.advice, room // 2)}"
    return _join([*about, _prose(detail, room - len(advice)), advice, *footer])


def _digest(digest: Digest, hub: Hub | None) -> str:
    facts = [f"{label}: {_escape(value)}" for label, value in wording.digest_facts(digest)]
    gaps = [f"Not fully checked: {_escape(gap)}" for gap in wording.gaps(digest, 5)]
    entries = [_digest_entry(finding) for finding in digest.findings[:LISTED]]
    while True:  # Entries are dropped from the end until the text fits.
        more = wording.unlisted_count_line(digest, len(entries))
        text = _join([*facts, *gaps, *entries, *more, *_commands([commands.for_digest(hub)])])
        if len(text) <= DESCRIPTION_CHARACTERS or not entries:
            return text
        entries.pop()


def _digest_entry(finding: Finding) -> str:
    headline = f"{finding.severity.upper()}: {_escape(clip(finding.title, 200))}"
    return f"{headline}\n{_where(finding)}, finding {_code_span(clip(finding.id, 64))}"


def _commands(found: list[Command]) -> list[str]:
    return [f"{_escape(purpose)}:\n{_code_block(Block((line,), code=True))}" for purpose, line in found]


def _ids(finding: Finding) -> str:
    lines = first_few([_code_span(clip(line, 100)) for line in wording.ids(finding)], LISTED)
    return f"Ids: {', '.join(lines)}" if lines else ""


def _where(finding: Finding) -> str:
    place = clip(f"account {finding.account}, {finding.region}", 80)
    return f"{_code_span(wording.resource(finding, 200))} in {_escape(place)}"


def _prose(text: str, room: int) -> str:
    """Renders text in at most `room` characters. Escaping makes it longer, so it is cut shorter until it fits."""
    budget = room
    while budget >= size(CUT):
        parts = blocks(excerpt(text, budget))
        rendered = _join([_code_block(block) if block.code else _escape(block.text) for block in parts])
        if len(rendered) <= room:
            return rendered
        budget = budget * 3 // 4
    return CUT


def _code_block(block: Block) -> str:
    # A command with look-alikes in it would run, and do something else.
    return WITHHELD if LIVE_IN_CODE.search(block.text) else f"```\n{block.text}\n```"


def _code_span(text: str) -> str:
    return f"`{_escape(text)}`"


def _escape(text: str) -> str:
    """Returns the text with everything that chat would read as markup, a mention or a link made harmless."""
    text = EMPHASIS.sub("\N{FULLWIDTH LOW LINE}", text.translate(LOOK_ALIKES))
    return LINK_SYNTAX.sub(rf"\g<0>{GAP}", text)


def _join(paragraphs: list[str]) -> str:
    return "\n\n".join(paragraph for paragraph in paragraphs if paragraph)
