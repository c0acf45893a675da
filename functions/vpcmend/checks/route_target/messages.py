"""The wording of the findings, their cures, and why they end."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from vpcmend.advice import commands, tool_of
from vpcmend.advice.tool import Argument
from vpcmend.checks.route_target import facts
from vpcmend.checks.route_target.facts import Attempt
from vpcmend.checks.shared.cures import attach_steps, reroute_steps, route_declaration, route_step
from vpcmend.model.advice import Step
from vpcmend.model.case import Case
from vpcmend.model.change import Change, RouteTarget
from vpcmend.model.finding import Severity
from vpcmend.model.resources import Attachment, Resource, RouteTable
from vpcmend.model.routing import BY_API, parameter_for
from vpcmend.model.subject import Place
from vpcmend.model.text import listed, times, when
from vpcmend.model.verdict import Ending, Report


def wrong_parameter(case: Case[Any], attempts: list[Attempt], over: bool) -> Report:
    call, route = attempts[-1]
    used = BY_API[route.parameter]
    right = parameter_for(route.target)
    route_exists = call.ok or call.error == "RouteAlreadyExists"

    detail = f"At {when(call.time)}, {call.actor} passed {route.target} as {used.api}, which takes {used.noun}. "
    if call.ok:
        detail += "AWS accepted it but reports it under another field, so IaC shows a change on every run."
    elif route_exists and facts.has_route(case, route.destination, route.target):
        detail += (
            f"AWS answered {call.error}, so the table has a route to that range. It is this very one, which a tool "
            "doesn't recognize, since AWS reports the target under another field."
        )
    elif route_exists and (other_target := facts.live_target(case, route.destination)):
        detail += (
            f"AWS answered {call.error}, so the table has a route to that range. It goes to {other_target}, so even "
            "the right parameter is refused until one of the two routes is given up."
        )
    elif route_exists:
        detail += (
            f"AWS answered {call.error}, so the table has a route to that range. It may be this very one, which a "
            "tool doesn't recognize, since AWS reports the target under another field."
        )
    else:
        fault = "The target is not the problem: the parameter is." if right else "The id is of the wrong kind."
        detail += (
            f"AWS answered {call.error}, as if it did not exist. {fault} "
            f"The call has failed {times(facts.attempt_count(case, attempts))}."
        )
    return Report(
        discriminator=route.destination,
        severity=Severity.LOW if route_exists else Severity.MEDIUM,
        title=f"The route to {route.destination} in {case.subject.key} uses the wrong {'parameter' if right else 'id'}",
        detail=detail,
        steps=_use_the_right_parameter(case, attempts[-1], route_exists),
        calls=[attempt.call for attempt in attempts],
        evidence=_evidence(case, attempts) | {"right_parameter": right.api if right else None},
        as_of=call.time,
        over=over,
        ends_when_quiet=True,
    )


def _use_the_right_parameter(case: Case[Any], attempt: Attempt, route_exists: bool) -> list[Step]:
    call, route = attempt
    tool = tool_of(call.actor)
    used = BY_API[route.parameter]
    right = parameter_for(route.target)
    if not right:
        wanted = "the transit gateway itself, not of its attachment" if route.target.startswith("tgw-") else used.noun
        return [Step(f"No route takes {route.target}. Give the route the id of {wanted}."), tool.run_again()]

    steps = []
    if route_exists and not call.ok and (other := facts.live_target(case, route.destination)) and other != route.target:
        steps.append(
            Step(
                f"First agree with the owner of the route to {other} on which one stays. If it is theirs, take yours "
                f"out of {tool.source}. If it is yours, have them remove theirs, and go on."
            )
        )
    declared = route_declaration(case, call.actor, route.destination)
    # An address with an index comes from `count` or `for_each`, so its declaration makes other routes too.
    may_make_other_routes = not declared.address or "[" in declared.address
    if call.actor.iac and may_make_other_routes:
        steps.append(
            Step(f"If one declaration makes several routes, change it only for those that go to {right.noun}.")
        )
    steps.append(tool.rename(declared, Argument(used.api, used.terraform), Argument(right.api, right.terraform)))
    if route_exists:
        steps.append(commands.resolve(case.finding_id(route.destination)))
    else:
        steps.append(tool.run_again(route_step(case, "", _verb(call), route.destination, route.target)))
    return steps


class Refusal:
    """The finding for a target that AWS refuses in the right parameter. There is a method for each reason why."""

    def __init__(self, case: Case[Any], table: RouteTable | None, attempts: list[Attempt]) -> None:
        self.case = case
        self.table = table
        self.attempts = attempts
        self.call, self.route = attempts[-1]
        self.gateway = self.route.target
        self.vpc = table.vpc if table else "the VPC"

    def gateway_deleted(self, deletion: Change) -> Report:
        report = self._report(f"{self.gateway} was deleted by {deletion.byline}", self._use_another_gateway())
        return replace(report, calls=[deletion, *report.calls])

    def no_such_gateway(self, where_it_is_not: str = "") -> Report:
        reason = f"AWS finds no {self.gateway} here. "
        if where_it_is_not:
            reason += f"{where_it_is_not} Possibly it was deleted"
        else:
            reason += "Possibly it was deleted, or is in another account or Region"
        return self._report(reason, self._use_another_gateway())

    def gateway_elsewhere(self, place: Place) -> Report:
        reason = f"{self.gateway} is in account {place.account} in {place.region}"
        steps = self._use_another_gateway()
        if self.route.parameter == "TransitGatewayId" and place.region == self.case.place.region:
            reason += ", and is not shared with this account"
            share = Step(f"Have account {place.account} share it through AWS RAM, and then attach {self.vpc} to it.")
            steps = [share, *self._try_again()]
        return self._report(reason, steps)

    def serves_other_vpcs(self, vpcs: Sequence[str]) -> Report:
        return self._report(f"{self.gateway} serves {listed(vpcs)}, and not {self.vpc}", self._use_another_gateway())

    def gateway_exists_since(self, gateway: Resource) -> Report:
        reason = f"{self.gateway} was not ready. AWS lists it as {gateway.state} now"
        if gateway.state in ("failed", "rejected", "expired"):
            return self._report(reason, self._use_another_gateway())
        tool = tool_of(self.call.actor)
        command = route_step(self.case, "", _verb(self.call), self.route.destination, self.gateway, retry=True)
        return self._report(reason, [tool.run_again(command)])

    def gateway_not_known(self) -> Report:
        describe = commands.aws(
            f"See whether {self.vpc} has an attachment that is available:",
            self.case.place,
            "describe-transit-gateway-vpc-attachments",
            "--filters",
            f"Name=transit-gateway-id,Values={self.gateway}",
        )
        reason = f"{self.gateway} is possibly pending, not attached to the VPC, or not there"
        return self._report(reason, [describe, *self._try_again()])

    def gateway_pending(self) -> Report:
        steps = self._try_again()
        if self.call.actor.iac:  # A script's command waits by itself.
            steps.insert(0, Step("Wait until both are available."))
        return self._report(f"{self.gateway}, or its attachment to {self.vpc}, is still pending", steps)

    def not_attached(self) -> Report:
        steps = attach_steps(self.case, self.table, self.gateway) if self.table else []
        if not steps:
            steps = [Step(f"Attach the VPC to {self.gateway}.")]
        return self._report(f"{self.vpc} is not attached to {self.gateway}", [*steps, *self._try_again()])

    def awaiting_acceptance(self, attachment: Attachment) -> Report:
        owner = attachment.gateway_owner
        accept = commands.aws(
            f"Account {owner}, which owns the gateway, has to run:" if owner else "The gateway's account has to run:",
            replace(self.case.place, account=owner),
            "accept-transit-gateway-vpc-attachment",
            "--transit-gateway-attachment-id",
            attachment.id,
        )
        reason = f"the owner of {self.gateway} has not accepted its attachment to {self.vpc}"
        return self._report(reason, [accept, *self._try_again()])

    def attached_since(self) -> Report:
        reason = f"{self.vpc} was not yet attached to {self.gateway}; it is now"
        return self._report(reason, self._try_again(wait=False))

    def _use_another_gateway(self) -> list[Step]:
        tool = tool_of(self.call.actor)
        correct_source = Step(f"In {tool.source}, replace {self.gateway} with a gateway that {self.vpc} can use.")
        if self.table and not self.call.actor.iac:
            reroute = reroute_steps(self.case, self.table, _verb(self.call), self.route.destination, self.gateway)
            if reroute:
                return [*reroute, correct_source]
        return [correct_source, tool.run_again()]

    def _try_again(self, wait: bool = True) -> list[Step]:
        """Returns the steps that repeat the call, and that make the caller wait for the attachment in future."""
        tool = tool_of(self.call.actor)
        command = route_step(self.case, "", _verb(self.call), self.route.destination, self.gateway, wait)
        declared = route_declaration(self.case, self.call.actor, self.route.destination)
        return [tool.run_again(command), tool.wait_for(declared, "the VPC's attachment")]

    def _report(self, reason: str, steps: Sequence[Step]) -> Report:
        call = self.call
        return Report(
            discriminator=self.route.destination,
            severity=Severity.LOW,
            title=f"The route to {self.route.destination} in {self.case.subject.key} is still missing",
            detail=f"AWS refused a call by {call.byline} ({call.error}): {reason}.",
            steps=steps,
            calls=[attempt.call for attempt in self.attempts],
            evidence=_evidence(self.case, self.attempts),
            as_of=call.time,
            ends_when_quiet=True,
        )


def ending(case: Case[Any], evidence: Mapping[str, Any]) -> Ending | None:
    if case.gone:
        return None
    destination = evidence["destination"]
    edit = case.journal.last_route_edit(destination, facts.live_target(case, destination))
    if edit and edit.call == "DeleteRoute":
        return Ending(f"The route was deleted by {edit.byline}.")
    if edit and isinstance(edit.detail, RouteTarget) and facts.in_right_parameter(edit.detail):
        how = ", in the right parameter," if evidence.get("right_parameter") else ""
        return Ending(f"The route was pointed at {edit.detail.target}{how} by {edit.byline}.")
    if facts.has_route(case, destination, evidence["target"]) and evidence["error"]:
        return Ending(f"The table now has that route, to {evidence['target']}.")

    calls = facts.calls_by_destination(case.subject, case.journal).get(destination)
    latest = calls[-1] if calls else None
    if latest and isinstance(latest.detail, RouteTarget) and latest.detail.parameter != evidence["parameter"]:
        why = f"The parameter has been changed, but AWS refuses that call too ({latest.error})."
        return Ending(why, still_broken=True)
    return None


def _verb(call: Change) -> str:
    """Returns `create` for CreateRoute, and `replace` for ReplaceRoute."""
    return call.call.removesuffix("Route").lower()


def _evidence(case: Case[Any], attempts: list[Attempt]) -> dict[str, object]:
    call, route = attempts[-1]
    return {
        "destination": route.destination,
        "target": route.target,
        "parameter": route.parameter,
        "attempts": facts.attempt_count(case, attempts),
        "error": call.error or None,
    }
