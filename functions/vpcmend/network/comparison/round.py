"""What one round of comparison is given."""

from collections.abc import Collection
from datetime import datetime, timedelta

from vpcmend.model.frozen import frozen
from vpcmend.model.intent import Intent
from vpcmend.model.subject import Place
from vpcmend.network.comparison.causes import Records
from vpcmend.network.comparison.differences import Difference


@frozen(kw_only=True)
class Round:
    """All that a round is given, besides the two states and the ledger."""

    now: datetime
    records: Records
    intent: Intent | None = None  # None leaves the rules' deviations as they are
    quiet_period: timedelta = timedelta(days=7)  # after which an opened path is no longer news
    settling_time: timedelta = timedelta(0)  # for which a change has to stand before it is reported
    unreadable: Collection[Place] = ()  # whose state may be out of date, since it could not be read again
    # The earlier state is worked out from records. It has everything that was built since, so what opened is no news.
    is_from_records: bool = False
    not_known: Collection[Difference] = ()  # the entries whose earlier values those records don't show
    finds_stranded: bool = False  # it also reports attachments that don't work, whether or not they ever did
