"""How each tool words a cure. A check says what has to change, and the caller's tool says how."""

from vpcmend.advice.ansible import Ansible
from vpcmend.advice.cloudformation import CloudFormation
from vpcmend.advice.crossplane import Crossplane
from vpcmend.advice.pulumi import Pulumi
from vpcmend.advice.script import AwsCli, Script
from vpcmend.advice.terraform import Terraform
from vpcmend.advice.tool import Tool
from vpcmend.model.change import Actor, short_principal

TOOLS: dict[str, Tool] = {
    "terraform": Terraform("terraform"),
    "opentofu": Terraform("tofu"),
    "cloudformation": CloudFormation(),
    "pulumi": Pulumi(),
    "crossplane": Crossplane(),
    "ansible": Ansible(),
    "aws-cli": AwsCli(),
}


def tool_of(actor: Actor) -> Tool:
    """Returns the caller's tool, whose commands say whose stack to run them in, and in which account."""
    tool = TOOLS.get(actor.tool) or Script()
    arn = actor.principal.split(":")  # arn:PARTITION:iam::ACCOUNT:NAME
    account = arn[4] if len(arn) > 5 else ""
    return tool.run_in(account, by=short_principal(actor.principal))
