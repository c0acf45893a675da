"""What an ordinary event makes a new function load."""

import subprocess
import sys

ONLY_WHEN_NEEDED = (
    "boto3",
    "vpcmend.network.comparison",
    "vpcmend.network.topology",
    "vpcmend.network.forwarding",
    "vpcmend.network.filters",
    "vpcmend.advice.routing",
    "vpcmend.engine.sweep",
    "vpcmend.notices.mail",
)


def test_the_queue_handler_loads_no_network_model_sweep_or_channel():
    script = "import sys, vpcmend.handlers.queue; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()

    assert "vpcmend.engine.reconcile.reconciler" in loaded
    assert [name for name in loaded if name.startswith(ONLY_WHEN_NEEDED)] == []
