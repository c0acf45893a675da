"""Steps that are commands. Every word is quoted, so that other people's text stays one word."""

from dataclasses import replace

from vpcmend.model.advice import Step
from vpcmend.model.subject import Place
from vpcmend.model.text import command

RESOLVE = "vpcmend resolve"
# A deployment can't know its operators' roles. This is the one that AWS Organizations makes in each account.
USUAL_ROLE = "OrganizationAccountAccessRole"


class Variable(str):
    """The name of a shell variable, which an earlier step sets to a value that vpcmend can't know."""


def line(*words: str) -> str:
    """Joins words into a shell command. A `Variable` is expanded, and every other word is quoted."""
    return " ".join(f'"${word}"' if isinstance(word, Variable) else command(word) for word in words)


def aws(text: str, place: Place, *words: str, service: str = "ec2") -> Step:
    """Returns a step that runs the AWS CLI in a place."""
    return Step(text, line("aws", service, *words, "--region", place.region), account=place.account)


def lookup(text: str, variable: Variable, place: Place, *words: str, query: str) -> Step:
    """Returns a step that puts a query's answer in a variable. No match gives `None`, which AWS refuses as an id."""
    step = aws(text, place, *words, "--query", query, "--output", "text")
    return replace(step, command=f"{variable}=$({step.command})")


def with_retry(step: Step) -> Step:
    """Wraps a command in a retry loop, for a call that must wait for the step before it and has no CLI waiter."""
    return replace(step, command=f"for try in $(seq 30); do {step.command} && break; sleep 10; done")


def resolve(finding: str, text: str = "No record will show that, so end this finding yourself:") -> Step:
    return Step(text, f"{RESOLVE} {command(finding)}")


def option(parameter: str) -> str:
    """Returns the CLI's option for an API parameter: `--gateway-id` for `GatewayId`."""
    return "-" + "".join(f"-{letter.lower()}" if letter.isupper() else letter for letter in parameter)


def route(
    text: str, place: Place, verb: str, table: str, destination: str, parameter: str = "", target: str = ""
) -> Step:
    """Returns the step that changes a route in a VPC's table. `verb` is create, replace or delete."""
    if destination.startswith("pl-"):
        destination_option = "--destination-prefix-list-id"
    elif ":" in destination:
        destination_option = "--destination-ipv6-cidr-block"
    else:
        destination_option = "--destination-cidr-block"
    words = [f"{verb}-route", "--route-table-id", table, destination_option, destination]
    if parameter:
        words += [option(parameter), target]
    return aws(text, place, *words)
