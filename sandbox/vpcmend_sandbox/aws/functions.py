"""Lambda's Invoke, served by Python callables."""

import json
import logging
import traceback
from collections.abc import Callable, Mapping
from typing import Any

from .errors import AwsError, not_modelled
from .server import Reply
from .wire import Request

Function = Callable[[Any], Any]

logger = logging.getLogger(__name__)


def invoke(functions: Mapping[str, Function], request: Request) -> Reply:
    """Run the function to its end, even for an asynchronous invoke, so that a test can look at once."""
    if request.action != "InvokeFunction":
        raise not_modelled(f"lambda:{request.action}")
    name = request.params["FunctionName"].rpartition("function:")[2].partition(":")[0]
    if name not in functions:
        raise AwsError("ResourceNotFoundException", f"Function not found: {request.params['FunctionName']}", 404)
    try:
        payload = json.loads(request.http.body or b"{}")
    except ValueError as error:
        raise AwsError("InvalidRequestContentException", "Could not parse request body into json") from error
    kind = request.params.get("InvocationType", "RequestResponse")
    if kind == "DryRun":
        return Reply(204, b"")
    headers = {"Content-Type": "application/json", "X-Amz-Executed-Version": "$LATEST"}
    try:
        body = json.dumps(functions[name](payload))
    except Exception as error:
        if kind == "Event":
            logger.exception("The function %s failed, and its caller is not waiting to hear", name)
        headers["X-Amz-Function-Error"] = "Unhandled"
        stack = traceback.format_tb(error.__traceback__)
        body = json.dumps({"errorType": type(error).__name__, "errorMessage": str(error), "stackTrace": stack})
    return Reply(202, b"") if kind == "Event" else Reply(200, body.encode(), headers)
