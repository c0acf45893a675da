"""Errors that a test asks for."""

from dataclasses import dataclass
from fnmatch import fnmatchcase

from .identity import account_of_role
from .wire import Request

ALLOWED_BY = {"sns:PublishBatch": "sns:Publish"}  # A policy that denies the one action denies both calls.


@dataclass
class InjectedFault:
    action: str
    code: str
    message: str
    account: str | None
    region: str | None
    role: str | None
    times: int | None
    """How many more calls fail; None for all of them."""
    after: bool
    """The call takes effect, and only its reply is replaced by the error."""

    def clear(self) -> None:
        self.times = 0

    def covers(self, action: str) -> bool:
        """Whether some caller's next `action` would fail."""
        names = (action, ALLOWED_BY.get(action, action))
        return self.times != 0 and any(fnmatchcase(name, self.action) for name in names)

    def consume(self, request: Request) -> bool:
        """Return whether this call fails. If it does, that uses up one of `times`."""
        action = f"{request.service}:{request.action}"
        caller = request.caller
        account = account_of_role(request.params["RoleArn"]) if action == "sts:AssumeRole" else caller.account
        if not self.covers(action):
            return False
        if self.account not in (None, account) or self.region not in (None, request.region):
            return False
        role_names = (caller.role, caller.name) if caller.role else ()
        if self.role is not None and self.role not in role_names:
            return False
        if self.times is not None:
            self.times -= 1
        return True
