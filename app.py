"""The CDK app: `cdk deploy --all`, with `-c config=FILE` for a configuration other than ./vpcmend.toml."""

import os
import sys
from pathlib import Path

from aws_cdk import App, Environment, Validations
from cdk_nag import AwsSolutionsChecks

from vpcmend.config import load_config
from vpcmend.model.errors import VpcmendError
from vpcmend_infra import VpcmendStack

app = App()
file = app.node.try_get_context("config")
# The CDK command sets this from the profile or AWS_REGION.
env = Environment(region=os.environ.get("CDK_DEFAULT_REGION"))
try:
    VpcmendStack(app, load_config(Path(file) if file else None), env=env)
except VpcmendError as error:
    print(f"vpcmend: {error}", file=sys.stderr)
    sys.exit(2)
Validations.of(app).add_plugins(AwsSolutionsChecks(app))
app.synth()
