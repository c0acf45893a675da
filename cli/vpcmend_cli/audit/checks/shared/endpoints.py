"""What the checks of endpoints share."""

from vpcmend_cli.audit.estate import Estate
from vpcmend_cli.audit.kinds import Field
from vpcmend_cli.audit.model import DeclaredEndpoint, Managed, known_text


def is_gateway(endpoint: Managed) -> bool:
    return endpoint.new.get(Field.TYPE, "Gateway") == "Gateway"


def service_of(endpoint: Managed) -> str:
    """Returns the end of its service's name, such as `s3`, since a template leaves the Region open. It may be empty."""
    return known_text(endpoint.new.get(Field.SERVICE)).rpartition(".")[2]


def only_in_aws(estate: Estate) -> list[DeclaredEndpoint]:
    """Returns the endpoints that `--live` has read, apart from those whose fate the files decide."""
    endpoints = (resource for resource in estate.live.existing if isinstance(resource, DeclaredEndpoint))
    return [endpoint for endpoint in endpoints if not estate.with_id(endpoint.id)]
