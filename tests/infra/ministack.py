"""ministack on loopback, and the project's own make targets pointed at it."""

import os
import shlex
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import boto3
import pytest
from botocore.config import Config

from tests.infra.synthesis import ROOT
from tests.infra.templates import HOME
from vpcmend.model.deployment import Deployment, parameter_name
from vpcmend_sandbox.aws.isolation import isolate

T = TypeVar("T")
SERVER = ROOT / ".tools" / "ministack" / "bin" / "ministack"
CDK = ROOT / ".tools" / "cdk" / "node_modules" / ".bin" / "cdk"


@dataclass(frozen=True)
class Ministack:
    port: int
    folder: Path

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    @property
    def environment(self) -> dict[str, str]:
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not (name.upper().endswith("_PROXY") or name.startswith(("MAKE", "VPCMEND_", "CDK_", "AWS_")))
        }
        isolate(inherited)
        here = {"AWS_ENDPOINT_URL": self.url, "AWS_REGION": HOME, "AWS_DEFAULT_REGION": HOME}
        return inherited | here | {"CDK_HOME": str(self.folder / "cdk"), "NO_COLOR": "1"}

    def client(self, service: str, region: str = HOME) -> Any:
        keys = {"aws_access_key_id": "testing", "aws_secret_access_key": "testing"}
        return boto3.Session(**keys).client(service, region, endpoint_url=self.url, config=Config(proxies={}))

    def make(self, target: str, config: str = "", *options: str) -> str:
        """Runs a target with this text as its configuration, and returns what CDK printed."""
        (file := self.folder / "vpcmend.toml").write_text(config)
        arguments = shlex.join(["--no-notices", "--output", str(self.folder / "cdk.out"), *options])
        # The environment is in use by other tests, so it must not be reinstalled now.
        command = ["make", "--assume-old=.venv/.ready", target, f"CONFIG={file}", f"ARGS={arguments}"]
        done = subprocess.run(command, cwd=ROOT, env=self.environment, capture_output=True, text=True, timeout=400)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr

    def deploy(self, config: str = "") -> str:
        return self.make("deploy", config, "--require-approval", "never")

    @property
    def deployment(self) -> Deployment:
        return Deployment.from_text(
            self.client("ssm").get_parameter(Name=parameter_name("vpcmend"))["Parameter"]["Value"]
        )


@contextmanager
def running(folder: Path) -> Iterator[Ministack]:
    if not (SERVER.exists() and CDK.exists()):
        pytest.fail("ministack and the CDK command are not installed: run `make tools`", pytrace=False)
    with socket.create_server(("127.0.0.1", 0)) as free:
        ministack = Ministack(free.getsockname()[1], folder)
    settings = {
        "BIND_HOST": "127.0.0.1",
        "GATEWAY_PORT": str(ministack.port),
        "SFTP_ENABLED": "0",
        "IOT_MTLS_ENABLED": "0",
        "LAMBDA_EXECUTOR": "local",
        "TMPDIR": str(folder),
        # Where it finds a Docker daemon, it stops containers that it takes for its own.
        "DOCKER_HOST": f"unix://{folder}/no-docker",
    }
    log = folder / "ministack.log"
    with log.open("w") as output:
        # In a process group of its own, which the functions' workers join, so that they all end with it.
        server = subprocess.Popen(
            [SERVER],
            cwd=folder,
            env=ministack.environment | settings,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )

    def listening() -> bool:
        assert server.poll() is None, log.read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", ministack.port)) == 0

    try:
        eventually(listening, "ministack to listen")
        yield ministack
    finally:
        if server.poll() is None:
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def eventually(look: Callable[[], T], awaited: str, seconds: float = 90) -> T:
    deadline = time.monotonic() + seconds
    while not (seen := look()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {awaited}"
        time.sleep(0.2)
    return seen
