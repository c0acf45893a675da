"""As much of IAM's evaluation as the templates use. Anything else is an error, never a pass."""

from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from typing import Any

OPERATORS = {
    "StringEquals": str.__eq__,
    "Bool": str.__eq__,
    "ArnEquals": fnmatchcase,
    "ArnLike": fnmatchcase,
    "ForAnyValue:StringLike": fnmatchcase,
}


def allows(
    statements: Iterable[dict[str, Any]], action: str, resource: str = "*", *, principal: str = "", **context: str
) -> bool:
    """`principal` is a role's ARN or a service's name. `SourceArn="..."` sets the key aws:SourceArn, and so on."""
    keys = {"aws:SecureTransport": "true"} | {f"aws:{key}": value for key, value in context.items()}
    if principal.startswith("arn:"):
        keys["aws:PrincipalArn"] = principal
    if resource.startswith("arn:"):
        keys["aws:ResourceAccount"] = resource.split(":")[4]
    effects = {
        statement["Effect"] for statement in statements if _applies(statement, action, resource, principal, keys)
    }
    return effects == {"Allow"}


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _applies(statement: dict[str, Any], action: str, resource: str, principal: str, keys: Mapping[str, str]) -> bool:
    assert set(statement) <= {"Sid", "Effect", "Principal", "Action", "Resource", "Condition"}, statement
    return (
        any(fnmatchcase(action.lower(), pattern.lower()) for pattern in listed(statement["Action"]))
        and any(fnmatchcase(resource, pattern) for pattern in listed(statement.get("Resource", "*")))
        and _names(statement.get("Principal", "*"), principal)
        and all(
            key in keys and any(OPERATORS[operator](keys[key], wanted) for wanted in listed(values))
            for operator, tests in statement.get("Condition", {}).items()
            for key, values in tests.items()
        )
    )


def _names(named: Any, principal: str) -> bool:
    names = ["*"] if named == "*" else [name for names in named.values() for name in listed(names)]
    root = ":".join([*principal.split(":")[:5], "root"])
    return bool({"*", principal, root} & set(names))
