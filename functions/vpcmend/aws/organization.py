"""The organization's tree."""

from collections.abc import Iterator
from typing import Any

from vpcmend.aws.clients import Clients, naming_refusals
from vpcmend.model.scope import Member


class Organization:
    def __init__(self, clients: Clients) -> None:
        self._clients = clients

    def members(self) -> list[Member]:
        roots = self._all("list_roots", "Roots")
        return [member for root in roots for member in self._under((root["Id"],))]

    def _under(self, path: tuple[str, ...]) -> Iterator[Member]:
        for account in self._all("list_accounts_for_parent", "Accounts", ParentId=path[-1]):
            state = account.get("State") or account.get("Status")
            if state != "CLOSED":
                yield Member(account["Id"], path, suspended=state == "SUSPENDED")
        for unit in self._all("list_organizational_units_for_parent", "OrganizationalUnits", ParentId=path[-1]):
            yield from self._under((*path, unit["Id"]))

    def _all(self, operation: str, key: str, **request: str) -> list[Any]:
        with naming_refusals("organizations:" + operation.title().replace("_", "")):
            pages = self._clients.get("organizations").get_paginator(operation).paginate(**request)
            return [item for page in pages for item in page[key]]
