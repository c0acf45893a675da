from collections.abc import Iterator

import pytest

from vpcmend_sandbox.aws import Cloud, ManualClock


@pytest.fixture
def cloud() -> Iterator[Cloud]:
    with Cloud(ManualClock()) as running:
        yield running


@pytest.fixture
def ec2(cloud):
    return cloud.client("ec2")
