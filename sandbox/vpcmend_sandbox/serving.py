"""The sandbox in real time, for any AWS client."""

import errno
import json
import signal
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from vpcmend import config as configuration
from vpcmend.model import deployment
from vpcmend.model.config import Config
from vpcmend.model.errors import VpcmendError
from vpcmend_sandbox.sandbox import Sandbox


def serve(config: Config, port: int, env_file: Path | None, say: Callable[[str], None]) -> None:
    if env_file:
        if not env_file.parent.is_dir():
            raise VpcmendError(f"{env_file.parent} is not a folder")
        env_file.unlink(missing_ok=True)  # its arrival is the sign that the sandbox is ready
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with Sandbox(real_time=True, port=port) as box, tempfile.TemporaryDirectory() as folder:
            box.deploy(config.source)
            files = {deployment.VARIABLE: box.deployment.to_text(), configuration.VARIABLE: json.dumps(config.source)}
            variables = box.environment()
            for name, content in files.items():
                variables[name] = str(Path(folder, f"{name.lower()}.json"))
                Path(variables[name]).write_text(content)
            _announce("".join(f"{name}={value}\n" for name, value in variables.items()), env_file)
            say(f"The sandbox is ready at {box.cloud.url}. Ctrl-C stops it.")
            while True:
                box.step()
                _relay(box, say)
                time.sleep(0.2)
    except KeyboardInterrupt:
        say("Stopped.")
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise
        raise VpcmendError(f"port {port} is in use: choose another with --port, or 0 for any") from error
    finally:
        if env_file:
            env_file.unlink(missing_ok=True)


def _announce(lines: str, env_file: Path | None) -> None:
    if not env_file:
        print(lines, end="", flush=True)
        return
    partial = env_file.with_name(f".{env_file.name}.partial")
    partial.write_text(lines)
    partial.replace(env_file)


def _relay(box: Sandbox, say: Callable[[str], None]) -> None:
    """Show each mail's subject, and the handlers' complaints."""
    for mail in box.mail.take():
        say(mail.subject)
    lines = box.logs.getvalue().splitlines()
    box.logs.seek(0)
    box.logs.truncate()
    for entry in map(json.loads, lines):
        if entry.get("level") in ("WARNING", "ERROR"):
            say(f"{entry['level']}: {entry['message']}")
