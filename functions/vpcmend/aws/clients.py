"""boto3 clients for any managed account and Region, and what their refusals mean."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import botocore.session
from botocore.config import Config
from botocore.credentials import AssumeRoleCredentialFetcher, CredentialResolver, DeferredRefreshableCredentials
from botocore.exceptions import ClientError
from botocore.parsers import ResponseParserError

from vpcmend.model.errors import BlockedError, Cause, VpcmendError
from vpcmend.model.subject import Place

# The customer's own deployments share EC2's budget, so give up early: the work has a due time to come back to.
PATIENT = Config(retries={"mode": "standard", "total_max_attempts": 4}, connect_timeout=3, read_timeout=15)
# If the reply to a fix is lost, a blind second call could overwrite what a person did in between.
ONCE = PATIENT.merge(Config(retries={"mode": "standard", "total_max_attempts": 1}))

DENIED = {
    "AccessDenied",
    "AccessDeniedException",
    "UnauthorizedOperation",
    "AuthorizationError",
    "UnsupportedOperation",
}
# A Region that is not enabled doesn't know credentials that work everywhere else.
DISABLED = {"AuthFailure", "OptInRequired", "UnrecognizedClientException", "InvalidClientTokenId"}


def error_code(error: ClientError) -> str:
    return str(error.response.get("Error", {}).get("Code", ""))


@contextmanager
def naming_refusals(action: str) -> Iterator[None]:
    try:
        yield
    except ResponseParserError:  # it quotes the reply, which may hold keys
        raise VpcmendError(f"the reply to {action} can't be parsed") from None
    except ClientError as error:
        code = error_code(error)
        if error.operation_name == "AssumeRole":
            if code in DENIED:
                raise BlockedError("sts:AssumeRole", Cause.NO_ROLE, code) from error
        elif code in DENIED | DISABLED:
            raise BlockedError(action, Cause.DENIED if code in DENIED else Cause.REGION_DISABLED, code) from error
        raise


class Session:
    """What is used here of `boto3.Session`, which serves as well. Importing boto3 would slow each cold start."""

    def __init__(self) -> None:
        self._session = botocore.session.get_session()

    def client(self, service: str, **options: Any) -> Any:
        return self._session.create_client(service, **options)

    def get_credentials(self) -> Any:
        return self._session.get_credentials()


class Clients:
    """The session's own credentials in its own account, and those of `role` in any other."""

    def __init__(self, session: Session, home: Place, role: str = "") -> None:
        self._session, self._home, self._role = session, home, role
        self._lock = threading.RLock()  # clients are safe to share between threads; sessions are not
        self._client = lru_cache(maxsize=64)(self._make_client)
        self._session_in = lru_cache(maxsize=256)(self._make_session)

    def get(self, service: str, place: Place | None = None, *, retry: bool = True) -> Any:
        with self._lock:
            return self._client(service, place or self._home, retry)

    def _make_client(self, service: str, place: Place, retry: bool) -> Any:
        session = self._session if place.account == self._home.account else self._session_in(place.account)
        return session.client(service, region_name=place.region, config=PATIENT if retry else ONCE)

    def _make_session(self, account: str) -> Session:
        fetcher = AssumeRoleCredentialFetcher(
            client_creator=lambda *_, **__: self.get("sts"),
            source_credentials=self._session.get_credentials(),
            role_arn=f"arn:{self._home.partition}:iam::{account}:role/{self._role}",
            extra_args={"RoleSessionName": "vpcmend"},
        )
        credentials = DeferredRefreshableCredentials(fetcher.fetch_credentials, "assume-role")
        session = Session()
        core = session._session
        core.register_component("credential_provider", CredentialResolver([_Provider(credentials)]))
        # Sharing the loader spares each account its own copy of EC2's model.
        core.register_component("data_loader", self._session._session.get_component("data_loader"))
        return session


class _Provider:
    METHOD = "assume-role"

    def __init__(self, credentials: object) -> None:
        self._credentials = credentials

    def load(self) -> object:
        return self._credentials
