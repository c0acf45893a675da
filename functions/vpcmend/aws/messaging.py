"""The queues, and the places to which findings are published."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, cast

from vpcmend.aws.clients import Clients
from vpcmend.model.config import PagerDuty
from vpcmend.model.deployment import Deployment
from vpcmend.model.errors import VpcmendError
from vpcmend.model.notice import Channel, Outlet
from vpcmend.model.ports import Publication

if TYPE_CHECKING:
    from types_boto3_events.type_defs import PutEventsRequestEntryTypeDef
    from types_boto3_securityhub.type_defs import AwsSecurityFindingTypeDef
    from types_boto3_sns.type_defs import PublishBatchRequestEntryTypeDef

# SNS's limits for one PublishBatch call
BATCH_MESSAGES = 10
BATCH_BYTES = 256 * 1024


class Queues:
    def __init__(self, clients: Clients, deployment: Deployment) -> None:
        self._clients = clients
        self._deployment = deployment

    def send(self, body: str, *, bulk: bool, delay: int = 0) -> None:
        url = self._deployment.bulk_queue if bulk else self._deployment.live_queue
        self._clients.get("sqs").send_message(QueueUrl=url, MessageBody=body, DelaySeconds=delay)


class Outlets:
    def __init__(self, clients: Clients, deployment: Deployment) -> None:
        self._clients = clients
        self._deployment = deployment

    def publish(self, channel: Outlet, subject: str, body: str, attributes: Mapping[str, Any]) -> None:
        topic = self._deployment.topic(channel)
        self._clients.get("sns").publish(TopicArn=topic, Subject=subject, Message=body, MessageAttributes=attributes)

    def publish_together(self, channel: Outlet, messages: Sequence[Publication]) -> dict[int, Exception]:
        errors: dict[int, Exception] = {}
        for batch in _in_batches(messages):
            try:
                errors |= self._publish_batch(channel, batch)
            except Exception as error:  # noqa: BLE001 - the other batches may have been sent, so it is returned
                errors |= dict.fromkeys(batch, error)
        return errors

    def _publish_batch(self, channel: Outlet, batch: Mapping[int, Publication]) -> dict[int, Exception]:
        entries: list[PublishBatchRequestEntryTypeDef] = [
            {"Id": str(position), "Subject": subject, "Message": body, "MessageAttributes": attributes}
            for position, (subject, body, attributes) in batch.items()
        ]
        topic = self._deployment.topic(channel)
        reply = self._clients.get("sns").publish_batch(TopicArn=topic, PublishBatchRequestEntries=entries)
        # The call succeeds even if some of its messages, or all of them, were refused.
        sent = {int(entry["Id"]) for entry in reply.get("Successful", ())}
        codes = {int(entry["Id"]): entry["Code"] for entry in reply.get("Failed", ())}
        return {
            position: VpcmendError(f"SNS refused the message: {codes.get(position, 'it gave no reason')}")
            for position in batch
            if position not in sent
        }

    def page(self, service: PagerDuty, event: Mapping[str, Any]) -> None:
        from vpcmend.aws import pagerduty  # kept out of the cold start

        pagerduty.send(self._clients, self._deployment, service, event)

    def import_finding(self, asff: Mapping[str, Any]) -> None:
        # `notices.asff` writes it as plain JSON, which its tests validate against botocore's model.
        finding = cast("AwsSecurityFindingTypeDef", asff)
        reply = self._clients.get("securityhub").batch_import_findings(Findings=[finding])
        if reply["FailedCount"]:
            reason = "it gave no reason"
            if failures := reply.get("FailedFindings"):
                reason = f"{failures[0].get('ErrorCode')}: {failures[0].get('ErrorMessage')}"
            raise VpcmendError(f"Security Hub refused the finding: {reason}")

    def put_event(self, bus: str, detail_type: str, detail: str) -> None:
        entry: PutEventsRequestEntryTypeDef = {
            "EventBusName": bus,
            "Source": "vpcmend",
            "DetailType": detail_type,
            "Detail": detail,
        }
        reply = self._clients.get("events").put_events(Entries=[entry])
        if reply.get("FailedEntryCount"):
            raise VpcmendError(f"EventBridge refused the event: {reply['Entries'][0].get('ErrorCode')}")

    def subscriptions(self, channel: Outlet | None = None) -> list[tuple[str, bool]]:
        outlets = [channel] if channel else [Channel.PEOPLE, Channel.PROGRAMS, Channel.CHAT]
        topics = [self._deployment.topic(outlet) for outlet in outlets]
        paginator = self._clients.get("sns").get_paginator("list_subscriptions_by_topic")
        subscribers = []
        for topic in filter(None, topics):
            for page in paginator.paginate(TopicArn=topic):
                for subscription in page["Subscriptions"]:
                    # Until it is confirmed, a subscription has the word PendingConfirmation in place of an ARN.
                    is_confirmed = subscription["SubscriptionArn"].startswith("arn:")
                    subscribers.append((subscription["Endpoint"], is_confirmed))
        return subscribers


def _in_batches(messages: Sequence[Publication]) -> list[dict[int, Publication]]:
    """Returns the messages, by position, in groups that each fit one PublishBatch call."""
    batches: list[dict[int, Publication]] = []
    room = 0
    for position, message in enumerate(messages):
        size = len(f"{message.subject}{message.body}{json.dumps(message.attributes)}".encode())
        if size > room or len(batches[-1]) == BATCH_MESSAGES:
            batches.append({})
            room = BATCH_BYTES
        batches[-1][position] = message
        room -= size
    return batches
