"""The wording of the finding for an option that vpcmend could turn on, and its advice."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from vpcmend.advice.commands import aws, route
from vpcmend.advice.routing import KEEP_IT
from vpcmend.checks.peering_dns import facts, host_messages, routes
from vpcmend.checks.peering_dns.facts import MODIFY, TAG, Options
from vpcmend.checks.peering_dns.hosts import Hosts
from vpcmend.checks.peering_dns.messages import NOT_CHECKED, their_option, turn_on, who_resolves
from vpcmend.checks.shared.peerings import ACCEPT, active_after
from vpcmend.model.advice import Step, either
from vpcmend.model.case import Case
from vpcmend.model.finding import Severity
from vpcmend.model.fix import Edit
from vpcmend.model.resources import Peering, Side
from vpcmend.model.settings import flag
from vpcmend.model.text import counted, listed, listed_briefly, when, with_particulars, worded_duration
from vpcmend.model.verdict import Consent, Held, Proposal, Report, Wording

MAX_ROUTES = 10  # commands in one cure


@dataclass
class OptionOff:
    """The finding for a side that vpcmend manages. There is a method for each reason why its option is still off."""

    case: Case[Options]
    peering: Peering
    side: Side
    hosts: Hosts

    def fixable(self, consent: Consent) -> Report:
        by_tag = (
            f" (or tag the peering {TAG}=on, and vpcmend does once it can)"
            if facts.may_fix(self.case, self.side)
            else ""
        )
        steps = [turn_on(f"Turn it on{by_tag}:", self.peering, self.side)]
        why = ""
        if consent is Consent.NEEDED:
            steps.append(Step("Both VPCs need DNS hostnames and DNS support on, or AWS refuses that."))
            if facts.may_fix(self.case, self.side):
                age = worded_duration(self.case.options.automatic_for)
                why = f"vpcmend changes that unasked only in the first {age} of a peering that it saw become active."
        return replace(self._report(why, steps), fix=self._proposal(consent))

    def untrusted_peer(self) -> Report:
        report = self._held("the peer is not in trusted_accounts")
        account = self.peering.other(self.side).place.account
        detail = f"{report.detail} If you trust account {account}, add it there and deploy again."
        return replace(report, severity=Severity.INFO, detail=detail)

    def routed_elsewhere(self) -> Report:
        peer = self.peering.other(self.side)
        found = routes.diversions(self.hosts.network.model, self.peering, self.side)
        how = listed_briefly(
            (f"{one.route.destination} in {one.table.id} to {one.route.target}, {one.where}" for one in found), 3
        )
        why = f"{peer.vpc} routes {how}, so private addresses could lead its hosts to the wrong network"
        reroute = [*self._steps_to_reroute(found), self._next()]
        text = f"If no host on those routes uses the public host names of {self.side.vpc}, turn it on yourself:"
        return self._held(why, reroute, [turn_on(text, self.peering, self.side)])

    def _steps_to_reroute(self, found: list[routes.Diversion]) -> list[Step]:
        place, peering = self.peering.other(self.side).place, self.peering.id
        steps = []
        for table, _, _, destinations in found:
            for cidr in destinations:
                verb = "replace" if cidr in table.targets else "create"
                text = f"Send {cidr} to {peering} in {table.id}:"
                steps.append(route(text, place, verb, table.id, cidr, "VpcPeeringConnectionId", peering))
        steps = list(dict.fromkeys(steps))
        if len(steps) > MAX_ROUTES:
            steps[MAX_ROUTES:] = [Step("There are more such routes. Once these are made, this finding lists the next.")]
        warning = (
            f"If those routes are meant to reach {self.side.vpc}, send its range to the peering. The network that they "
            "lead to now loses that range, so ask its owner first."
        )
        return [Step(warning), *steps, KEEP_IT]

    def attributes_off(self) -> Report:
        off = facts.attributes_off(self.case, self.peering)
        steps = [
            aws(
                f"Turn on {name} for {side.vpc}, which vpcmend never does itself:",
                side.place,
                *("modify-vpc-attribute", "--vpc-id", side.vpc, cli_option),
            )
            for side, name, cli_option in off
        ]
        report = self._held(listed(f"{name} is off on {side.vpc}" for side, name, _ in off), [*steps, self._next()])
        return _with_evidence(report, attributes_off=[{"vpc": side.vpc, "attribute": name} for side, name, _ in off])

    def awaiting_routes(self) -> Report:
        vpcs = listed(routes.unrouted_vpcs(self.case, self.peering))
        add_routes = Step(
            "Route each VPC's whole range through the peering. Its peering-routes finding has the commands, and "
            f"`vpcmend show {self.peering.id}` prints that."
        )
        why = f"require_routes is set, and routes to the peering are missing in {vpcs}"
        return replace(self._held(why, [add_routes, self._next()]), severity=Severity.INFO)

    def hosts_not_read(self) -> Report:
        account, missing = next(iter(self.hosts.missing_permissions.items()))
        if not self.case.watching_since:
            cure = f"Judge it again with credentials that allow {listed(missing)}, or a snapshot with those replies."
        elif account == self.case.scope.accounts[0]:
            cure = (
                f"Allow {listed(missing)} to vpcmend's role in the service control policy or permissions boundary that "
                "denies it. The account's deployment-health finding says how to tell which it is."
            )
        else:
            cure = (
                f"Update the spoke's template in account {account}. That account's deployment-health finding has the "
                "commands."
            )
        unread = (
            f"the hosts of {self.side.vpc}" if account == self.side.place.account else "the peer's routes and rules"
        )
        why = f"{unread} can't be read, which takes {listed(missing)} in account {account}"
        by_hand = turn_on("If the peer uses none of those names, turn it on yourself:", self.peering, self.side)
        return _with_evidence(self._held(why, [Step(cure)], [by_hand]), missing_permissions=missing)

    def exposed(self) -> Report:
        """The finding for a side that lacks consent. It proposes a fix, because `backfill --fix` is consent too."""
        if facts.may_fix(self.case, self.side):
            text = "Then release the fix with this tag. vpcmend makes it once none of that traffic is blocked:"
            release = self._tag(text, "on")
        else:
            release = turn_on("Then turn it on:", self.peering, self.side)
        steps = [*host_messages.steps_to_unblock(self.hosts), self._check_allow_lists(), release]
        count = counted(len(self.hosts.exposed), "host")
        names = listed_briefly(map(host_messages.name, self.hosts.exposed), most=2)
        why = f"vpcmend leaves it off, since the peer could be connecting to {count} by a public name: {names}."
        return replace(
            self._with_hosts(self._report(why, steps)),
            fix=self._proposal(Consent.NEEDED),
            held=Held(self._edit(), self._what_is_blocked()) if self.hosts.first_blocked else None,
        )

    def blocked_over_peering(self) -> Report:
        may_fix = facts.may_fix(self.case, self.side)
        then = self._by_itself() if may_fix else turn_on("Then turn it on:", self.peering, self.side)
        by_hand = turn_on("If the blocked traffic is not in use, turn it on yourself:", self.peering, self.side)
        steps = [*host_messages.steps_to_unblock(self.hosts), then]
        return self._with_hosts(self._held(self._what_is_blocked(), steps, [by_hand]))

    def _what_is_blocked(self) -> str:
        assert self.hosts.first_blocked
        return f"traffic to {host_messages.name(self.hosts.first_blocked)} would be blocked over the peering"

    def _check_allow_lists(self) -> Step:
        ranges = listed(self.peering.other(self.side).cidrs or ["the peer's range"])
        return Step(f"If a host has a firewall or an allow list of its own, which AWS can't show, add {ranges} to it.")

    def _next(self) -> Step:
        """What follows once an obstacle other than the hosts is gone."""
        if self.hosts.missing_permissions or self.hosts.exposed:
            return Step("This finding then says whether it is safe to turn the option on.")
        if facts.may_fix(self.case, self.side) and facts.is_wanted(self.case, self.peering, self.side):
            return self._by_itself()
        return turn_on("Then turn it on:", self.peering, self.side)

    def _by_itself(self) -> Step:
        if "on" in facts.tag_values(self.case, self.peering, self.side):
            return Step("The fix then goes ahead by itself.")
        deadline = when(facts.new_until(self.case))
        return Step(f"The fix then goes ahead by itself. After {deadline}, it also needs the tag {TAG}=on.")

    def _tag(self, text: str, value: str) -> Step:
        tag = ("create-tags", "--resources", self.peering.id, "--tags", f"Key={TAG},Value={value}")
        return aws(text, self.side.place, *tag)

    def _with_hosts(self, report: Report) -> Report:
        detail = with_particulars(report.detail, host_messages.lines(self.hosts))
        return _with_evidence(replace(report, detail=detail), **host_messages.evidence(self.hosts))

    def _held(self, obstacle: str, *cures: Sequence[Step]) -> Report:
        report = self._report(f"vpcmend leaves it off while {obstacle}.", *cures)
        return replace(report, held=Held(self._edit(), obstacle))

    def _report(self, why: str, *cures: Sequence[Step]) -> Report:
        case, peering, side = self.case, self.peering, self.side
        return Report(
            discriminator=side.name,
            severity=Severity.LOW if facts.is_wanted(case, peering, side) else Severity.INFO,
            title=f"DNS resolution is off from {peering.other(side).vpc} to {side.vpc}, on {peering.id}",
            detail=f"{who_resolves(peering, side)} to public addresses, and so miss the peering. {why}".strip(),
            steps=either(*cures, [self._tag("To keep it off, and end this finding, tag the peering:", "off")]),
            calls=[call for call in case.journal.calls(ACCEPT) if call.ok],
            evidence={"side": side.name, "vpc": side.vpc},
            as_of=active_after(case),
        )

    def _edit(self) -> Edit:
        setting = self.side.dns_setting
        return Edit(self.side.place, self.peering.id, MODIFY, old={setting: flag(False)}, new={setting: flag(True)})

    def _proposal(self, consent: Consent) -> Proposal:
        case, peering, side, peer = self.case, self.peering, self.side, self.peering.other(self.side)
        if exposed := self.hosts.exposed:
            names = listed_briefly(map(host_messages.name, exposed))
            effect = f"As its owner agreed, connections to {names} move to the peering."
            effect += " No route or rule was seen to block them there."
            steps = [self._check_allow_lists()]
        else:
            effect = "No host could be reached by those names before, so no connection changes."
            steps = []
        if not case.scope.manages(peer.place.account) and not peer.dns_resolution:
            state = f"The option for the other direction {their_option(peer)}."
            text = f"{state} {NOT_CHECKED} To have it on, account {peer.place.account} can then run:"
            steps.append(turn_on(text, peering, peer))
        wording = Wording(
            f"Turned on DNS resolution on the {side.name} side of {peering.id}",
            # A line for each sentence, so that a message about both sides can leave out what they say alike.
            f"vpcmend turned it on.\n{who_resolves(peering, side)} to private addresses now.\n{effect}\n"
            f"{_routes_in_words(case, peering)}",
            steps=tuple(steps or [Step("Nothing.")]),
        )
        return Proposal(self._edit(), wording, consent, needs_baseline=not facts.was_seen_waiting(case))


def _with_evidence(report: Report, **more: Any) -> Report:
    return replace(report, evidence={**report.evidence, **more})


def _routes_in_words(case: Case[Options], peering: Peering) -> str:
    """Says that both directions are routed, or else has a sentence for each one that isn't."""
    if not any(routes.tables_of(case, side) for side in peering.sides):
        return "Neither VPC's routes are known."
    if all(routes.tables_of(case, side) and not routes.carrying(case, peering, side) for side in peering.sides):
        return "Neither VPC routes all of the other through the peering yet."
    sentences = []
    for side in peering.sides:
        if not routes.tables_of(case, side):
            sentences.append(f"The routes of {side.vpc} are not known.")
        elif not routes.carrying(case, peering, side):
            sentences.append(f"{side.vpc} doesn't route all of {peering.other(side).vpc} through the peering yet.")
    return " ".join(sentences) or "Both VPCs route through the peering."
