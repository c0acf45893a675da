"""The runtime of a deployment."""

from vpcmend.aws.clients import Clients
from vpcmend.aws.cloudtrail import History
from vpcmend.aws.dynamodb import DynamoTable
from vpcmend.aws.ec2 import Ec2
from vpcmend.aws.messaging import Outlets, Queues
from vpcmend.aws.organization import Organization
from vpcmend.engine.runtime import Runtime
from vpcmend.engine.store import Store
from vpcmend.model.clock import Clock
from vpcmend.model.config import Config
from vpcmend.model.deployment import Deployment


def connect(deployment: Deployment, config: Config, clients: Clients, clock: Clock) -> Runtime:
    return Runtime(
        config=config,
        home=deployment.home,
        clock=clock,
        store=Store(DynamoTable(clients, deployment.table, clock), clock),
        ec2=Ec2(clients),
        history=History(clients, clock),
        queues=Queues(clients, deployment),
        outlets=Outlets(clients, deployment),
        organization=Organization(clients),
    )
