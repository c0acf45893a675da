"""The topics, and who is subscribed to them."""

from aws_cdk import Aws, RemovalPolicy
from aws_cdk import aws_chatbot as chatbot
from aws_cdk import aws_iam as iam
from aws_cdk import aws_kms as kms
from aws_cdk import aws_sns as sns
from aws_cdk import aws_sns_subscriptions as subscriptions
from constructs import Construct

from vpcmend.model.config import Notify


class Channels(Construct):
    def __init__(self, scope: Construct, id: str, *, name: str, notify: Notify, key: kms.IKey | None) -> None:
        super().__init__(scope, id)
        self._name = name
        self.key = key or self._own_key()
        self.people = self._topic("People")
        self.programs = self._topic("Programs")
        self.chat = self._topic("Chat") if notify.chat else None

        for address in dict.fromkeys(notify.emails):
            self.people.add_subscription(subscriptions.EmailSubscription(address))
        if self.chat:
            self._connect_chat(notify, self.chat)
        for topic in self.for_alarms:
            # A topic policy replaces the default one, which is what lets an account's alarms publish.
            topic.add_to_resource_policy(_for_alarms(["sns:Publish"], topic.topic_arn))

    @property
    def topics(self) -> list[sns.Topic]:
        return [*self.for_alarms, self.programs]

    @property
    def for_alarms(self) -> list[sns.Topic]:
        return [self.people, self.chat] if self.chat else [self.people]

    def _own_key(self) -> kms.Key:
        """Alarms can't publish to a topic under the key alias/aws/sns."""
        key = kms.Key(
            self,
            "Key",
            description=f"Encrypts the topics of {self._name}",
            enable_key_rotation=True,
            removal_policy=RemovalPolicy.DESTROY,
        )
        key.add_to_resource_policy(_for_alarms(["kms:Decrypt", "kms:GenerateDataKey*"], "*"))
        return key

    def _topic(self, id: str) -> sns.Topic:
        return sns.Topic(self, id, topic_name=f"{self._name}-{id.lower()}", master_key=self.key, enforce_ssl=True)

    def _connect_chat(self, notify: Notify, topic: sns.Topic) -> None:
        role = iam.Role(
            self,
            "ChatRole",
            assumed_by=iam.ServicePrincipal("chatbot.amazonaws.com"),
            description="Has no permissions: the channel only shows messages",
        )
        # With no guardrail named, AWS applies AdministratorAccess.
        guardrails = [iam.ManagedPolicy.from_aws_managed_policy_name("AWSDenyAll").managed_policy_arn]
        # A configuration's name is unique in the account, across Regions.
        name = f"{self._name}-{Aws.REGION}"
        if slack := notify.slack:
            chatbot.CfnSlackChannelConfiguration(
                self,
                "Slack",
                configuration_name=f"{name}-slack",
                slack_workspace_id=slack.workspace_id,
                slack_channel_id=slack.channel_id,
                iam_role_arn=role.role_arn,
                guardrail_policies=guardrails,
                sns_topic_arns=[topic.topic_arn],
            )
        if teams := notify.teams:
            chatbot.CfnMicrosoftTeamsChannelConfiguration(
                self,
                "Teams",
                configuration_name=f"{name}-teams",
                teams_tenant_id=teams.tenant_id,
                team_id=teams.team_id,
                # Teams shows the id both plain and as it stands in a link. CloudFormation takes only the second.
                teams_channel_id=teams.channel_id.replace(":", "%3A").replace("@", "%40"),
                iam_role_arn=role.role_arn,
                guardrail_policies=guardrails,
                sns_topic_arns=[topic.topic_arn],
            )


def _for_alarms(actions: list[str], resource: str) -> iam.PolicyStatement:
    return iam.PolicyStatement(
        principals=[iam.ServicePrincipal("cloudwatch.amazonaws.com")],
        actions=actions,
        resources=[resource],
        conditions={"StringEquals": {"aws:SourceAccount": Aws.ACCOUNT_ID}},
    )
