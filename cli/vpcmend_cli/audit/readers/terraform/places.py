"""Which account and Region a resource is in. Few say so themselves, and none that is yet to be created."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from vpcmend.model.subject import Place
from vpcmend_cli.audit.model import NOWHERE, place, place_in_arn
from vpcmend_cli.audit.readers.terraform.formats import Module, PlanJson, Provider
from vpcmend_cli.audit.readers.terraform.instances import Instance


def provider_places(plan: PlanJson) -> dict[str, Place]:
    """Returns the account and Region that each provider configuration names."""
    if plan.configuration is None:
        return {}
    declared = (plan.configuration.root_module or Module()).variables
    variables = {
        f"var.{name}": given.value
        for name, given in (plan.variables or {}).items()
        if not (name in declared and declared[name].sensitive)
    }
    return {key: _provider(provider, variables) for key, provider in plan.configuration.provider_config.items()}


def _provider(provider: Provider, variables: Mapping[str, Any]) -> Place:
    def value(expression: Any) -> Any:
        match expression:
            case {"constant_value": constant}:
                return constant
            case {"references": [str(name)]} if not provider.module_address:
                return variables.get(name)
        return None

    account = ""
    match provider.expressions.get("assume_role"), value(provider.expressions.get("allowed_account_ids")):
        case _, [str(only)]:
            account = only
        case [*_, {"role_arn": role}], _:
            account = place_in_arn(str(value(role))).account
    return place(account, str(value(provider.expressions.get("region"))))


def locate(instances: Sequence[Instance], providers: Mapping[str, Place]) -> dict[Instance, Place]:
    """Returns each instance's place: its own, or else its provider's, or else that of its provider's others."""
    own = {instance: _own(instance) for instance in instances}
    seen: dict[str, set[Place]] = defaultdict(set)
    for instance, found in own.items():
        seen[instance.provider].add(found)
    shared = {}
    for provider, places in seen.items():
        agreed = Place(_only({p.account for p in places}), _only({p.region for p in places}))
        shared[provider] = _complete_place(providers.get(provider, NOWHERE), agreed)
    return {instance: _complete_place(found, shared[instance.provider]) for instance, found in own.items()}


def _own(instance: Instance) -> Place:
    if not instance.managed:  # A data source can describe something that another account shares.
        caller = instance.type == "aws_caller_identity"
        return place(instance.current.text("account_id"), "") if caller else NOWHERE
    if not instance.type.startswith("aws_"):
        return NOWHERE
    # An accepter's ARN is that of the other account's resource.
    found = NOWHERE if instance.type.endswith("_accepter") else place_in_arn(instance.before.text("arn"))
    return found if found.region else place(found.account, instance.current.text("region"))


def _only(values: set[str]) -> str:
    known = values - {""}
    return known.pop() if len(known) == 1 else ""


def _complete_place(first: Place, second: Place) -> Place:
    if first.account and first.region:
        return first
    return Place(first.account or second.account, first.region or second.region)
