"""The environment that keeps a process away from real accounts and metadata addresses."""

import os
from collections.abc import MutableMapping

_SET = {
    "AWS_ACCESS_KEY_ID": "testing",
    "AWS_SECRET_ACCESS_KEY": "testing",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "CDK_DISABLE_CLI_TELEMETRY": "true",
    "CDK_DISABLE_VERSION_CHECK": "true",
    "CHECKPOINT_DISABLE": "1",
}
_REMOVED = {
    "AWS_PROFILE",
    "AWS_DEFAULT_PROFILE",
    "AWS_SESSION_TOKEN",
    "AWS_SECURITY_TOKEN",
    "AWS_CREDENTIAL_EXPIRATION",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AWS_ROLE_ARN",
    "AWS_ROLE_SESSION_NAME",
    # This one would make an SDK pass over the sandbox's address and go to AWS.
    "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS",
    # This one would make moto put every caller in one account.
    "MOTO_ACCOUNT_ID",
}
_REMOVED_PREFIXES = ("AWS_CONTAINER_", "AWS_ENDPOINT_URL")


def isolate(environ: MutableMapping[str, str]) -> None:
    """Replace every source of real credentials in `environ` with keys that only the sandbox accepts."""
    for name in list(environ):
        if name in _REMOVED or name.startswith(_REMOVED_PREFIXES):
            del environ[name]
    environ.update(_SET)
