"""vpcmend's bundle and Cloud Custodian, each in its own process, against one sandbox served from this one.

Both get the AcceptVpcPeeringConnection event of a peering that neither has seen. If DNS resolution is off on its
accepter side, vpcmend turns it on. Custodian has no action for that, so it tags the peering.
"""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import IO, Any

from vpcmend import config as configuration
from vpcmend.blueprint.parts import Function
from vpcmend.model import deployment
from vpcmend_sandbox import Sandbox
from vpcmend_sandbox.aws import ACCOUNT, REGION, Switches

ROOT = Path(__file__).parents[2]
BUNDLE, CUSTODIAN = ROOT / "build" / "lambda", ROOT / ".tools" / "custodian"
# One interpreter for both. It sees only what is in PYTHONPATH, and can't add bytecode to it.
PYTHON = (str(CUSTODIAN / "bin" / "python"), "-S", "-P", "-B")
# Custodian's archive holds c7n alone, and Lambda adds boto3. With more on its path it would import more.
CUSTODIAN_IN_LAMBDA = ("c7n", "boto3", "botocore", "s3transfer", "jmespath", "dateutil", "urllib3", "six.py")
ACCEPT = "AcceptVpcPeeringConnection"
CASES = {"needs no fix": False, "is acted on": True}

Json = dict[str, Any]


@dataclass(frozen=True)
class Usage:
    cpu: float  # seconds, in the handler
    all_cpu: float  # since the process started
    peak: float  # MiB


@dataclass
class Process:
    contestant: "Contestant"
    child: subprocess.Popen[str]
    log: IO[str]

    def handle(self, events: Sequence[Json]) -> Usage:
        assert self.child.stdin and self.child.stdout
        print(json.dumps(self.contestant.payloads(events)), file=self.child.stdin, flush=True)
        reply = json.loads(self.child.stdout.readline() or "{}")
        if not reply or any(result not in (True, {"batchItemFailures": []}) for result in reply.pop("results")):
            self.log.seek(0)
            sys.exit(f"{self.contestant.name} failed:\n{self.log.read()}")
        return Usage(**reply)


@dataclass(frozen=True)
class Contestant:
    name: str
    handler: str
    folder: Path
    environment: dict[str, str]
    batches: bool

    def payloads(self, events: Sequence[Json]) -> list[Json]:
        """SQS hands vpcmend a batch. EventBridge invokes Custodian for each event."""
        records = [{"messageId": e["id"], "body": json.dumps(e), "eventSource": "aws:sqs"} for e in events]
        return [{"Records": records}] if self.batches else list(events)

    @contextmanager
    def started(self) -> Iterator[Process]:
        bootstrap = Path(__file__).with_name("bootstrap.py")
        command = [*PYTHON, str(bootstrap), self.handler]
        environment, pipe = self.environment | {"PYTHONPATH": str(self.folder)}, subprocess.PIPE
        with (
            tempfile.TemporaryFile("w+") as log,
            subprocess.Popen(
                command, cwd=self.folder, env=environment, stdin=pipe, stdout=pipe, stderr=log, text=True
            ) as child,
        ):
            yield Process(self, child, log)


class Contest:
    def __init__(self, box: Sandbox, folder: Path) -> None:
        self._box, self._person = box, box.person("network-deploy", "terraform")
        self._accepts: list[Json] = []
        box.cloud.add_rule(ACCOUNT, REGION, {"detail": {"eventName": [ACCEPT]}}, self._accepts.append)
        self.vpcmend, self.custodian = self._vpcmend(folder), self._custodian(folder)
        self.calls: dict[str, Counter[str]] = {}
        """What each contestant called for the latest events."""

    def in_turn(self, number: int) -> list[Contestant]:
        return [self.vpcmend, self.custodian][:: -1 if number % 2 else 1]

    @contextmanager
    def events(self, contestant: Contestant, count: int, faulty: bool) -> Iterator[list[Json]]:
        """New peerings' events. Afterwards, fails unless the contestant acted on exactly those that were faulty."""
        person, calls = self._person, self._box.cloud.calls
        peerings = [person.request_peering(person.vpc("10.1.0.0/16"), person.vpc("10.2.0.0/16")) for _ in range(count)]
        for peering in peerings:
            person.accept(peering)
            person.set_dns(peering, "requester", True)
            if not faulty:
                person.set_dns(peering, "accepter", True)
        calls.clear()
        yield self._accepts[-count:]
        made = self.calls[contestant.name] = Counter(call.action for call in calls if not call.error)
        writes = made["CreateTags"] + made["ModifyVpcPeeringConnectionOptions"]
        if writes != count * faulty or not made["DescribeVpcPeeringConnections"]:
            sys.exit(f"{contestant.name} didn't do what was expected of it. It called {dict(made)}")

    def print_calls(self) -> None:
        for name, calls in sorted(self.calls.items(), reverse=True):
            print(f"    {name} called " + ", ".join(f"{action} {count}" for action, count in sorted(calls.items())))

    def _as_role(self, role: str) -> dict[str, str]:
        keys = self._box.cloud.credentials(role=role)
        variables = {name.upper(): value for name, value in keys.items()} | {"AWS_LAMBDA_FUNCTION_NAME": role}
        return self._box.environment() | variables

    def _vpcmend(self, folder: Path) -> Contestant:
        box, config = self._box, folder / "vpcmend.json"
        config.write_text(json.dumps(box.config.source))
        environment = self._as_role(Function.QUEUE.role_name(box.config, REGION))
        environment |= {deployment.VARIABLE: box.deployment.to_text(), configuration.VARIABLE: str(config)}
        return Contestant("vpcmend", Function.QUEUE.handler, BUNDLE, environment, batches=True)

    def _custodian(self, folder: Path) -> Contestant:
        task, (installed,) = folder / "custodian", CUSTODIAN.glob("lib/*/site-packages")
        task.mkdir()
        for name in (*CUSTODIAN_IN_LAMBDA, "__pycache__"):
            (task / name).symlink_to(installed / name)
        ids = "responseElements.vpcPeeringConnection.vpcPeeringConnectionId"
        policy = {
            "name": "peering-dns",
            "resource": "aws.peering-connection",
            "mode": {
                "type": "cloudtrail",
                "events": [{"source": "ec2.amazonaws.com", "event": ACCEPT, "ids": ids}],
                "execution-options": {"output_dir": str(folder / "output")},
            },
            "filters": [{"AccepterVpcInfo.PeeringOptions.AllowDnsResolutionFromRemoteVpc": False}],
            "actions": [{"type": "tag", "key": "dns-resolution", "value": "off"}],
        }
        # The account id spares it a call to STS, and the variable the logging of each event.
        config = {"execution-options": {"account_id": ACCOUNT}, "policies": [policy]}
        (task / "config.json").write_text(json.dumps(config))
        environment = self._as_role("custodian") | {"C7N_DEBUG_EVENT": "no"}
        return Contestant("Custodian", "c7n.handler.dispatch_event", task, environment, batches=False)


@contextmanager
def contest(*, in_memory: bool = False) -> Iterator[Contest]:
    """With `in_memory`, the table answers sooner than moto's. Only vpcmend uses it, so that is unfair to time."""
    if not (BUNDLE.is_dir() and CUSTODIAN.is_dir()):
        sys.exit("This needs the bundle and Cloud Custodian: run `make bundle custodian` first.")
    # The sandbox isolates this process, and its children get only the sandbox's variables.
    with (
        Sandbox(Switches(provisioning=timedelta(0)), real_time=True, in_memory=in_memory) as box,
        tempfile.TemporaryDirectory() as folder,
    ):
        box.deploy({"fixes": {"per_account_per_hour": 1000, "per_hour": 1000}})
        box.cloud.lose = lambda record: record["eventName"] != ACCEPT  # nothing reads the queue here
        yield Contest(box, Path(folder))
