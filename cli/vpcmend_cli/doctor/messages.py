"""`doctor --notify`: sending a test message to each topic, and trying each pager's key."""

from vpcmend.engine.notify.channels import send
from vpcmend.model.change import short_principal
from vpcmend.model.errors import RefusedPageError
from vpcmend.model.finding import Finding, Severity, Status
from vpcmend.model.notice import News, Notice
from vpcmend.notices import pagerduty
from vpcmend_cli.doctor.links import Result, Results
from vpcmend_cli.sources.deployment.client import DeploymentClient


def send_test_messages(client: DeploymentClient) -> Results:
    ctx = client.ctx
    notice = Notice(News.OPENED, _test_finding(client))
    for channel in ctx.channels:
        if not channel.mirrors:
            send(ctx, channel, notice)
            yield Result(f"sent to the topic for {channel.value}")
    for name, route in ctx.config.notify.named_routes.items():
        if not route.pagerduty:
            continue
        try:
            # PagerDuty checks the key of an event that resolves nothing, and pages nobody for it.
            ctx.outlets.page(route.pagerduty, pagerduty.resolve(f"{client.deployment.name}-doctor"))
        except RefusedPageError as error:
            cure = f"Put the service's Events API v2 integration key in the secret {route.pagerduty.secret}."
            yield Result(f"the route {name} can't page: {error}", cure)
        else:
            yield Result(f"PagerDuty takes the key of the route {name}")


def _test_finding(client: DeploymentClient) -> Finding:
    home = client.ctx.home
    now = client.clock.now()
    return Finding(
        id="0" * 16,
        check="doctor",
        severity=Severity.INFO,
        status=Status.RESOLVED,
        account=home.account,
        region=home.region,
        resource=home.account,
        title="A test message from vpcmend doctor",
        detail=f"{short_principal(client.caller.arn)} sent this to see where messages arrive. Nothing is wrong.",
        advice="Nothing.",
        first_seen=now,
        last_changed=now,
    )
