"""Wording that several checks share."""

from vpcmend.model.change import Actor
from vpcmend.model.subject import Place
from vpcmend.model.text import command


def aws(place: Place, *words: str) -> str:
    """An EC2 command on a line of its own."""
    return "\n    " + command("aws", "ec2", *words, "--region", place.region)


def argument(actor: Actor, api: str, terraform: str) -> str:
    """An API parameter's name as the caller's tool spells it."""
    if actor.tool in ("terraform", "opentofu"):
        return terraform
    if actor.tool == "pulumi":
        first, *rest = terraform.split("_")
        return first + "".join(word.title() for word in rest)
    if actor.tool == "aws-cli":
        return "-" + "".join(f"-{c.lower()}" if c.isupper() else c for c in api)
    return api
