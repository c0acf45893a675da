"""The checks. Each module here whose name has no leading underscore defines one, as `CHECK`."""

import importlib
import pkgutil

from vpcmend.model.case import Check

CHECKS: dict[str, Check] = {
    check.name: check
    for check in (
        importlib.import_module(f"{__name__}.{module.name}").CHECK
        for module in pkgutil.iter_modules(__path__)
        if not module.name.startswith("_")
    )
}
