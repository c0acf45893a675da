import os
from collections.abc import Callable, Iterator
from functools import cache
from unittest.mock import patch

import pytest

from tests.infra.synthesis import CONFIGS, Assembly
from tests.infra.templates import HOME
from vpcmend_sandbox.aws.isolation import isolate


@pytest.fixture(scope="module", autouse=True)
def isolated() -> Iterator[None]:
    with patch.dict(os.environ, JSII_SILENCE_WARNING_END_OF_LIFE_NODE_VERSION="20"):
        isolate(os.environ)
        yield


@pytest.fixture(scope="session")
def synthesized(tmp_path_factory) -> Callable[[str], Assembly]:
    @cache
    def synthesize(name: str) -> Assembly:
        # Where the configuration allows it, with no Region: that is the harder case.
        region = HOME if "scope" in CONFIGS[name] else None
        return Assembly.of(CONFIGS[name], tmp_path_factory.mktemp(name), region)

    return synthesize
