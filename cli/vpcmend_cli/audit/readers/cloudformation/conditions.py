"""Which of a template's conditions can hold together. cfn-lint works that out, with a SAT solver."""

import json
from functools import cache, cached_property, lru_cache
from typing import Any

from cfnlint.template import Template as Linted

from vpcmend_cli.audit.model import Coexistence
from vpcmend_cli.audit.readers.cloudformation.formats import Object


class Conditions:
    def __init__(self, sections: Object) -> None:
        self._sections = sections
        self.can_hold = cache(self._can_hold)
        self.is_understood = cache(self._is_understood)

    def _can_hold(self, *outcomes: tuple[str, bool]) -> bool:
        """Whether these conditions can come out so, all at once. An empty name is no condition."""
        wanted: dict[str, set[bool]] = {}
        for name, outcome in outcomes:
            if name:
                wanted.setdefault(name, set()).add(outcome)
        if any(len(values) > 1 for values in wanted.values()):
            return False
        wanted = {name: values for name, values in wanted.items() if self.is_understood(name)}
        return not wanted or self._has_scenario(wanted)

    def _is_understood(self, name: str) -> bool:
        """The solver finds no outcome for one that is undeclared or malformed. It is taken to have either."""
        return self._has_scenario({name: {True, False}})

    def _has_scenario(self, wanted: dict[str, set[bool]]) -> bool:
        return any(True for _ in self._solver.build_scenarios(wanted))

    def coexistence(self, first: str, second: str) -> Coexistence:
        """Whether resources with these two conditions are deployed at once."""
        if not self.can_hold((first, True), (second, True)):
            return Coexistence.NEVER
        if not first or not second:
            return Coexistence.SURELY
        if self.can_hold((first, True), (second, False)) and self.can_hold((first, False), (second, True)):
            return Coexistence.MAYBE
        return Coexistence.SURELY

    @cached_property
    def _solver(self) -> Any:
        return Linted(None, self._sections).conditions


def conditions_of(conditions: Object, parameters: Object | None, mappings: Object | None) -> Conditions:
    """Returns a template's conditions. Templates that have the same ones, as an estate's often do, share the work."""
    sections = {"Parameters": parameters, "Mappings": mappings, "Conditions": conditions} if conditions else {}
    return _from_json(json.dumps({name: section for name, section in sections.items() if section}))


@lru_cache(maxsize=64)
def _from_json(sections: str) -> Conditions:
    return Conditions(json.loads(sections))
