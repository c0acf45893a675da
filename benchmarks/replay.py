"""`vpcmend replay` beside a loop that only unzips and parses the same files: `python -m benchmarks.replay`."""

import gzip
import json
import os
import random
import subprocess
import sys
import tempfile
import time
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.support.figures import compare, heading
from vpcmend_sandbox.aws import isolate

RECORDS_A_FILE = 1000  # of which one is relevant
PAIRS = {100: 7, 1000: 3}  # by the number of files
START = datetime(2026, 1, 1, tzinfo=UTC)
OTHER_CALLS = ("ec2:DescribeInstances", "sts:AssumeRole", "kms:Decrypt", "s3:GetBucketAcl", "ec2:DescribeRouteTables")

PEAK = "import atexit, benchmarks.support.bootstrap as b; atexit.register(lambda: print(b.peak_mib()))\n"
REPLAY = "from vpcmend_cli.main import main; main()"
LOOP = """
import gzip, json, pathlib, sys
for path in sorted(pathlib.Path(sys.argv[2]).iterdir()):
    with gzip.open(path) as file:
        json.load(file)
"""


def record(chance: random.Random, action: str, request: dict[str, Any], response: object = None) -> str:
    """With every field of a call made under a role. Its time is left as `TIME`."""
    service, name = action.split(":")
    account, role = "111111111111", f"deploy-{chance.randrange(20)}"
    issuer = {"type": "Role", "principalId": "AROAEXAMPLEEXAMPLE000", "arn": f"arn:aws:iam::{account}:role/{role}"}
    fields = {
        "eventVersion": "1.10",
        "userIdentity": {
            "type": "AssumedRole",
            "principalId": "AROAEXAMPLEEXAMPLE000:session",
            "arn": f"arn:aws:sts::{account}:assumed-role/{role}/session",
            "accountId": account,
            "accessKeyId": f"EXAMPLE{chance.getrandbits(52):013X}",
            "sessionContext": {
                "sessionIssuer": issuer | {"accountId": account, "userName": role},
                "attributes": {"creationDate": "TIME", "mfaAuthenticated": "false"},
            },
        },
        "eventTime": "TIME",
        "eventSource": f"{service}.amazonaws.com",
        "eventName": name,
        "awsRegion": "eu-west-1",
        "sourceIPAddress": f"198.51.100.{chance.randrange(256)}",
        "userAgent": "APN/1.0 HashiCorp/1.0 Terraform/1.11.0 (+https://www.terraform.io) terraform-provider-aws/5.98.0",
        "requestParameters": request,
        "responseElements": response,
        "requestID": str(uuid.UUID(int=chance.getrandbits(128))),
        "eventID": str(uuid.UUID(int=chance.getrandbits(128))),
        "readOnly": response is None,
        "eventType": "AwsApiCall",
        "managementEvent": True,
        "recipientAccountId": account,
        "eventCategory": "Management",
        "tlsDetails": {"tlsVersion": "TLSv1.3", "cipherSuite": "TLS_AES_128_GCM_SHA256"},
    }
    return json.dumps(fields, separators=(",", ":"))


def write_trail(folder: Path, files: int, relevant: int) -> None:
    """The first `relevant` files each hold a route's creation, in a table of its own."""
    chance = random.Random(0)
    requests = ({"filterSet": {"items": [{"name": f"{chance.getrandbits(64):x}"}]}} for _ in range(RECORDS_A_FILE))
    others = [record(chance, chance.choice(OTHER_CALLS), request) for request in requests]
    folder.mkdir()
    for number in range(files):
        path = folder / f"{number:04}.json.gz"
        if number > relevant:
            path.hardlink_to(folder / f"{relevant:04}.json.gz")
            continue
        route = {"routeTableId": f"rtb-{number:017x}", "destinationCidrBlock": "0.0.0.0/0", "gatewayId": "igw-0a1b2c3d"}
        first = record(chance, "ec2:CreateRoute", route, {"_return": True}) if number < relevant else others[0]
        text = '{"Records":[' + ",".join([first, *others[1:]]) + "]}"
        when = f"{START + timedelta(minutes=5 * number):%Y-%m-%dT%H:%M:%SZ}"
        path.write_bytes(gzip.compress(text.replace("TIME", when).encode(), compresslevel=6))


def run(program: str, folder: Path, says: str = "") -> tuple[float, float]:
    """Seconds from start to exit, and peak MiB."""
    command = [sys.executable, "-c", PEAK + program, "replay", str(folder), "--format", "json"]
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[1])
    seconds = time.perf_counter() - start
    if done.returncode or says not in done.stderr:
        sys.exit(f"It didn't read what was planted: {done.stderr}")
    return seconds, float(done.stdout.split()[-1])


def replay(folder: Path, files: int, relevant: int) -> tuple[float, float]:
    return run(REPLAY, folder, f"Read {files * RECORDS_A_FILE:,} records from {files:,} files, and used {relevant:,}.")


def main() -> None:
    isolate(os.environ)
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed command has its bytecode
    with tempfile.TemporaryDirectory() as top:
        for files, count in PAIRS.items():
            heading(f"replay of {files * RECORDS_A_FILE:,} records, {files:,} relevant, against gzip and json.load")
            write_trail(folder := Path(top, str(files)), files, files)
            pairs = [(*replay(folder, files, files), run(LOOP, folder)[0]) for _ in range(count)]
            ours, peaks, theirs = zip(*pairs, strict=True)
            compare("time", "s", ours, theirs, most=1, digits=2)
            print(f"  peak memory: {median(peaks):.1f} MiB")
        few, files = PAIRS
        write_trail(folder := Path(top, "sparse"), files, few)
        print(f"  peak memory with only {few} of them relevant: {replay(folder, files, few)[1]:.1f} MiB")


if __name__ == "__main__":
    main()
