"""What is wrong with a network's paths, as it is kept from one comparison to the next. These are stored formats."""

from collections.abc import Collection, Mapping
from dataclasses import field
from datetime import datetime
from enum import StrEnum

from vpcmend.model.change import Change
from vpcmend.model.frozen import frozen
from vpcmend.model.subject import Place, Subject
from vpcmend.network.comparison.differences import Difference
from vpcmend.network.comparison.paths import SavedPaths


class Reason(StrEnum):
    """A finding's `evidence.reason`."""

    LOST = "lost"
    TEARDOWN = "deliberate"  # lost, but its maker has begun to take it down
    IN_DOUBT = "in-doubt"  # it worked, and now leads into something that can't be followed
    UNMET = "declared"  # an expected path doesn't work
    NO_TABLE = "no-table"
    NO_WAY_BACK = "no-way-back"
    NO_VPN = "no-vpn"  # a VPN was deleted, and routes still lead towards it
    BYPASSED = "bypassed"
    OPENED = "opened"
    FORBIDDEN = "forbidden"
    UNMATCHED = "unmatched"  # an end of a rule matches nothing
    NOT_JUDGED = "not-judged"  # what a rule is about can't be known

    @property
    def is_loss(self) -> bool:
        return self in LOSSES


LOSSES = (Reason.LOST, Reason.TEARDOWN, Reason.IN_DOUBT)
LOST_CHECK, OPENED_CHECK = "path-lost", "path-opened"
Key = tuple[str, Subject, str]  # a finding's check, subject and discriminator


@frozen
class Link:
    """An attachment, a peering or a gateway that some paths went through."""

    id: str
    place: Place
    vpc: str = ""  # this and `gateway` are set for the attachment of a VPC that can be read
    gateway: str = ""


@frozen(kw_only=True)
class Deviation:
    """The paths that one cause has changed for the worse, or that break one rule. It is one finding."""

    check: str
    subject: Subject
    discriminator: str
    resource: str
    reason: Reason
    since: datetime  # of its latest cause or, if no record shows one, of the comparison that found it
    paths: SavedPaths = field(default_factory=SavedPaths)
    differences: tuple[Difference, ...] = ()
    links: tuple[Link, ...] = ()
    beyond: tuple[str, ...] = ()  # what its outside sites were reached through: the internet, a VPN, an attachment
    side_effects: SavedPaths = field(default_factory=SavedPaths)  # what its cause opened or put through a firewall
    private_subnets: tuple[str, ...] = ()  # that reached the internet with no need of public addresses
    is_presumed: bool = False  # none of its paths could be followed to the end
    was_rerouted: bool = False  # someone gave its paths another way, so it outlasts the link that they had
    rule: str = ""
    call: Change | None = None  # for a rule that a network ACL or a security group breaks: the last call on that
    problem: str = ""  # for a rule that can't be judged: why
    confirmed: bool = False  # a second reading has shown it, so it is reported
    ending: str = ""  # why it has ended. It is kept until its finding has been told.
    still_broken: bool = False  # it has ended because the way was given up, and not repaired
    published: str = ""  # a hash of what its finding was last told

    @property
    def key(self) -> Key:
        return self.check, self.subject, self.discriminator

    @property
    def places(self) -> set[Place]:
        of_ends = (site.place for site in self.paths.sites if site.place)
        return {self.subject.place, *of_ends, *(difference.entry.place for difference in self.differences)}


@frozen
class Ledger:
    deviations: tuple[Deviation, ...] = ()
    worked: Mapping[str, SavedPaths] = field(default_factory=dict)  # by expected rule: its paths that have ever worked

    def split(self, places: Collection[Place]) -> tuple["Ledger", "Ledger"]:
        """Returns the part that these places can judge, and the rest."""
        ours = tuple(deviation for deviation in self.deviations if not deviation.places.isdisjoint(places))
        keys = {deviation.key for deviation in ours}
        return Ledger(ours, self.worked), Ledger(tuple(one for one in self.deviations if one.key not in keys))

    def joined(self, rest: "Ledger") -> "Ledger":
        return Ledger((*self.deviations, *rest.deviations), self.worked)
