"""The one way in which commands reach a deployment."""

import json
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from botocore.exceptions import ClientError

from vpcmend.aws.clients import error_code
from vpcmend.config import parse_config
from vpcmend.engine import operations
from vpcmend.engine.connect import as_operator, open_store
from vpcmend.engine.context import Operator
from vpcmend.engine.store.finding_record import FindingRecord
from vpcmend.engine.store.items import Pauses, Settings, SubjectStatus
from vpcmend.engine.store.keys import PAUSES, SETTINGS, finding_key, status_key
from vpcmend.engine.store.repository import Store
from vpcmend.model.clock import Clock
from vpcmend.model.deployment import Deployment, parameter_name
from vpcmend.model.errors import VpcmendError
from vpcmend.model.finding import Finding
from vpcmend.model.journal import Action, Verb
from vpcmend.model.scope import Scope
from vpcmend.model.table import FORMAT
from vpcmend_cli.sources import account
from vpcmend_cli.sources.account.caller import Caller, read_only
from vpcmend_cli.sources.deployment.clock import on_aws_time

PATIENCE = timedelta(seconds=60)


class NoDeploymentError(VpcmendError):
    pass


class OlderDeploymentError(VpcmendError):
    pass


@dataclass(frozen=True)
class DeploymentClient:
    caller: Caller
    deployment: Deployment
    ctx: Operator
    settings: Settings | None  # None before the first tick

    @classmethod
    def find(cls, profile: str | None, region: str | None, name: str, role: str = "") -> "DeploymentClient":
        return cls.of(read_only(profile, region, role), name)

    @classmethod
    def of(cls, caller: Caller, name: str) -> "DeploymentClient":
        try:
            parameter = caller.clients.get("ssm").get_parameter(Name=parameter_name(name))
        except ClientError as error:
            if error_code(error) != "ParameterNotFound":
                raise
            where = f"account {caller.place.account}, {caller.place.region}"
            raise NoDeploymentError(
                f"no deployment named {name} is in {where}: check --region and --profile, or use scan"
            ) from error
        deployment = Deployment.from_text(parameter["Parameter"]["Value"])
        clock = on_aws_time(account.clock, parameter["ResponseMetadata"]["HTTPHeaders"]["date"])
        settings = open_store(deployment, caller.clients, clock).value(SETTINGS)
        if settings and settings.format < FORMAT:
            raise OlderDeploymentError(
                f"the deployment {name} is older than this command: deploy this release first, and wait a minute"
            )
        config = parse_config(settings.config if settings else {})
        return cls(caller, deployment, as_operator(deployment, config, caller.clients, clock), settings)

    # Reading

    @property
    def store(self) -> Store:
        return self.ctx.store

    @property
    def clock(self) -> Clock:
        return self.ctx.clock

    def scope(self) -> Scope:
        return self.ctx.scope()

    def pauses(self) -> Pauses:
        return self.store.value(PAUSES) or Pauses()

    def findings(self) -> list[FindingRecord]:
        return self.store.findings()

    def fixes_in_force(self) -> list[Finding]:
        """The findings whose fix nobody has undone, apart from those of drills."""
        return [record.finding for record in self.findings() if record.fix and record.fix.in_force and not record.drill]

    def reload(self, record: FindingRecord) -> FindingRecord:
        """The finding as it is stored now. The list of findings comes from an index, which may lag."""
        return self.store.value(finding_key(record.subject, record.id)) or record

    # Acting

    def act(self, record: FindingRecord, verb: Verb, reason: str = "") -> FindingRecord:
        """Ask the deployment to act on a finding, and return the finding once it has."""
        return self.wait(record, self.request(record, verb, reason))

    def request(
        self,
        record: FindingRecord,
        verb: Verb,
        reason: str = "",
        until: datetime | None = None,
        any_severity: bool = False,
    ) -> Action:
        return operations.act(self.ctx, record, verb, self.caller.arn, reason, until, any_severity)

    def wait(self, record: FindingRecord, action: Action) -> FindingRecord:
        """Wait until the deployment has carried out the action, and return the finding as it is then."""
        deadline = self.clock.now() + PATIENCE
        while self._last_action(record) < action.serial:
            complaint = "the request is recorded, but the deployment has not acted on it yet: run `vpcmend doctor`"
            self._sleep_or_give_up(deadline, complaint)
        while action.verb is Verb.UNDO and self.reload(record).undoing:
            complaint = "the undo has not worked yet. The deployment goes on trying, and sends a message if it fails"
            self._sleep_or_give_up(deadline, complaint)
        return self.reload(record)

    def _last_action(self, record: FindingRecord) -> int:
        """The serial number of the last action that the deployment has carried out on the finding's subject."""
        status = self.store.value(status_key(record.subject)) or SubjectStatus()
        return status.last_action

    def _sleep_or_give_up(self, deadline: datetime, complaint: str) -> None:
        if self.clock.now() > deadline:
            raise VpcmendError(complaint)
        self.clock.sleep(0.5)

    def set_pause(self, verb: Verb, account: str | None, reason: str) -> Pauses:
        return operations.set_pause(self.ctx, verb, self.caller.arn, account, reason)

    def backfill(self, payload: dict[str, Any]) -> Any:
        """Invoke the backfill function, and return its answer."""
        functions = self.caller.clients.get("lambda")
        reply = functions.invoke(FunctionName=self.deployment.backfill_function, Payload=json.dumps(payload))
        answer = json.load(reply["Payload"])
        if reply.get("FunctionError"):
            raise VpcmendError(f"the backfill function says: {answer.get('errorMessage', reply['FunctionError'])}")
        return answer
