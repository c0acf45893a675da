"""The caller's own AWS credentials."""

import os
from dataclasses import dataclass, replace

from botocore.exceptions import ClientError, NoRegionError

from vpcmend.aws.clients import Clients, error_code
from vpcmend.aws.cloudtrail import CloudTrailHistory
from vpcmend.aws.ec2 import Ec2Reader
from vpcmend.model.errors import VpcmendError
from vpcmend.model.subject import REGION_NAME, Place
from vpcmend_cli.sources import account


@dataclass(frozen=True)
class Caller:
    arn: str
    place: Place
    clients: Clients

    @property
    def ec2(self) -> Ec2Reader:
        return Ec2Reader(self.clients)

    @property
    def history(self) -> CloudTrailHistory:
        return CloudTrailHistory(self.clients, account.clock)


def read_only(profile: str | None, region: str | None, role: str = "", fallback: str = "") -> Caller:
    """Sign in. The caller assumes `role` in any other account, and uses the Region `fallback` if none is set."""
    import boto3  # slow to import, and a command that reads only files doesn't need it

    # The AWS CLI reads AWS_REGION, and boto3 doesn't.
    session = boto3.Session(profile_name=profile, region_name=region or os.environ.get("AWS_REGION"))
    if not (region := session.region_name or fallback):
        raise NoRegionError
    if not REGION_NAME.fullmatch(region):
        raise VpcmendError(f"{region!r} is not a Region name such as eu-west-1")
    identity = session.client("sts", region_name=region).get_caller_identity()
    place = Place(identity["Account"], region)
    return Caller(identity["Arn"], place, Clients(session, place, role))


def in_account(caller: Caller, place: Place) -> Caller:
    """The caller as it appears in another account, once it is known that its role there can be assumed."""
    if place.account == caller.place.account:
        return caller
    try:
        arn = caller.clients.get("sts", place).get_caller_identity()["Arn"]
    except ClientError as error:
        if error.operation_name != "AssumeRole":
            raise
        cure = "name a role that you may assume there with --role, or that account's profile with --account-profile"
        raise VpcmendError(f"can't assume a role in account {place.account} ({error_code(error)}): {cure}") from error
    return replace(caller, arn=arn)
