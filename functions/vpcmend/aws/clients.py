"""botocore clients for any managed account and Region, and what their refusals mean."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import TYPE_CHECKING, Literal, cast, overload

import botocore.session
from botocore.config import Config
from botocore.credentials import (
    AssumeRoleCredentialFetcher,
    CredentialProvider,
    CredentialResolver,
    Credentials,
    DeferredRefreshableCredentials,
)
from botocore.exceptions import ClientError, NoCredentialsError
from botocore.parsers import ResponseParserError

from vpcmend.model.errors import NotAllowedError, RefusalCause, VpcmendError
from vpcmend.model.subject import Place

if TYPE_CHECKING:  # the stubs are not in the bundle
    import boto3
    from botocore.client import BaseClient
    from types_boto3_cloudtrail import CloudTrailClient
    from types_boto3_dynamodb import DynamoDBClient
    from types_boto3_ec2 import EC2Client
    from types_boto3_events import EventBridgeClient
    from types_boto3_lambda import LambdaClient
    from types_boto3_organizations import OrganizationsClient
    from types_boto3_secretsmanager import SecretsManagerClient
    from types_boto3_securityhub import SecurityHubClient
    from types_boto3_sns import SNSClient
    from types_boto3_sqs import SQSClient
    from types_boto3_ssm import SSMClient
    from types_boto3_sts import STSClient

# The customer's own deployments share EC2's budget, so give up early: the work has a due time to come back to.
RETRYING = Config(retries={"mode": "standard", "total_max_attempts": 4}, connect_timeout=3, read_timeout=15)
# If the reply to a fix is lost, a blind second call could overwrite what a person did in between.
ONCE = RETRYING.merge(Config(retries={"mode": "standard", "total_max_attempts": 1}))
# Most calls go to the table. Their few shapes are fixed and DynamoDB checks them too, so botocore need not.
UNCHECKED = RETRYING.merge(Config(parameter_validation=False))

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


def _denying_policy(error: ClientError) -> str:
    """Returns the words that name the kind of policy behind a denial, if AWS's message has any."""
    message = str(error.response.get("Error", {}).get("Message", ""))
    for policy in ("a service control policy", "a permissions boundary", "an identity-based policy"):
        if policy.partition(" ")[2] in message:  # It says "in a ..." or "because no ... allows".
            return f", by {policy}"
    return ""


@contextmanager
def naming_refusals(action: str) -> Iterator[None]:
    """Raises NotAllowedError, with the IAM action and the cause, for a refusal that retrying won't cure."""
    try:
        yield
    except ResponseParserError:  # it quotes the reply, which may hold keys
        raise VpcmendError(f"the reply to {action} can't be parsed") from None
    except ClientError as error:
        code = error_code(error)
        if error.operation_name == "AssumeRole":
            if code in DENIED:
                raise NotAllowedError("sts:AssumeRole", RefusalCause.NO_ROLE, code) from error
            if code == "RegionDisabledException":
                raise NotAllowedError("sts:AssumeRole", RefusalCause.STS_DISABLED, code) from error
        elif code in DENIED:
            raise NotAllowedError(action, RefusalCause.DENIED, code + _denying_policy(error)) from error
        elif code in DISABLED:
            raise NotAllowedError(action, RefusalCause.REGION_DISABLED, code) from error
        raise


class Session:
    """The part of `boto3.Session` that `Clients` uses, made with botocore alone: boto3 would slow each cold start."""

    def __init__(self) -> None:
        self._session = botocore.session.get_session()

    def client(self, service: str, *, region_name: str, config: Config | None = None) -> BaseClient:
        return self._session.create_client(service, region_name=region_name, config=config)

    def get_credentials(self) -> Credentials | None:
        return self._session.get_credentials()


class Clients:
    """Makes and caches clients. They use the session's credentials in its own account, and assume `role` in others."""

    def __init__(self, session: Session | boto3.Session, home: Place, role: str = "") -> None:
        self._session = session
        self._home = home
        self._role = role
        self._lock = threading.RLock()  # clients are safe to share between threads; sessions are not
        self._client = lru_cache(maxsize=64)(self._make_client)
        self._session_in = lru_cache(maxsize=256)(self._make_session)

    @overload
    def get(
        self, service: Literal["cloudtrail"], place: Place | None = ..., *, retry: bool = ...
    ) -> CloudTrailClient: ...
    @overload
    def get(self, service: Literal["dynamodb"], place: Place | None = ..., *, retry: bool = ...) -> DynamoDBClient: ...
    @overload
    def get(self, service: Literal["ec2"], place: Place | None = ..., *, retry: bool = ...) -> EC2Client: ...
    @overload
    def get(self, service: Literal["events"], place: Place | None = ..., *, retry: bool = ...) -> EventBridgeClient: ...
    @overload
    def get(self, service: Literal["lambda"], place: Place | None = ..., *, retry: bool = ...) -> LambdaClient: ...
    @overload
    def get(
        self, service: Literal["organizations"], place: Place | None = ..., *, retry: bool = ...
    ) -> OrganizationsClient: ...
    @overload
    def get(
        self, service: Literal["securityhub"], place: Place | None = ..., *, retry: bool = ...
    ) -> SecurityHubClient: ...
    @overload
    def get(
        self, service: Literal["secretsmanager"], place: Place | None = ..., *, retry: bool = ...
    ) -> SecretsManagerClient: ...
    @overload
    def get(self, service: Literal["sns"], place: Place | None = ..., *, retry: bool = ...) -> SNSClient: ...
    @overload
    def get(self, service: Literal["sqs"], place: Place | None = ..., *, retry: bool = ...) -> SQSClient: ...
    @overload
    def get(self, service: Literal["ssm"], place: Place | None = ..., *, retry: bool = ...) -> SSMClient: ...
    @overload
    def get(self, service: Literal["sts"], place: Place | None = ..., *, retry: bool = ...) -> STSClient: ...
    def get(self, service: str, place: Place | None = None, *, retry: bool = True) -> BaseClient:
        with self._lock:
            return self._client(service, place or self._home, retry)

    def _make_client(self, service: str, place: Place, retry: bool) -> BaseClient:
        if place.account == self._home.account:
            # boto3's stubs take only a literal for the service, which `get` has already asked of its caller.
            session = cast(Session, self._session)
        else:
            session = self._session_in(place.account)
        if not retry:
            config = ONCE
        elif service == "dynamodb":
            config = UNCHECKED
        else:
            config = RETRYING
        return session.client(service, region_name=place.region, config=config)

    def _make_session(self, account: str) -> Session:
        if not (source := self._session.get_credentials()):
            raise NoCredentialsError
        fetcher = AssumeRoleCredentialFetcher(
            client_creator=lambda *_, **__: self.get("sts"),
            source_credentials=source,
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


class _Provider(CredentialProvider):
    METHOD = "assume-role"

    def __init__(self, credentials: Credentials) -> None:
        self._credentials = credentials

    def load(self) -> Credentials:
        return self._credentials
