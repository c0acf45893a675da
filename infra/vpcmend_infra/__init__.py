"""CDK constructs that deploy vpcmend: `Vpcmend` for an app of your own, and `VpcmendStack`."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from vpcmend.extras import install_command

if not find_spec("aws_cdk"):
    raise ModuleNotFoundError(f"vpcmend_infra needs the extra cdk: {install_command('cdk')}", name="aws_cdk")

if TYPE_CHECKING:
    from vpcmend_infra.construct import Vpcmend
    from vpcmend_infra.stack import VpcmendStack

__all__ = ["Vpcmend", "VpcmendStack"]
_MODULES = {"Vpcmend": "construct", "VpcmendStack": "stack"}


def __getattr__(name: str) -> Any:
    # On demand, since importing CDK starts Node, which building the bundle does not need.
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
