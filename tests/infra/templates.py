"""A template as CloudFormation would resolve it in one account and Region."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

HUB, MEMBER, HOME = "123456789012", "222222222222", "us-east-1"

NAMED_BY = {
    "AWS::SQS::Queue": "QueueName",
    "AWS::SNS::Topic": "TopicName",
    "AWS::Lambda::Function": "FunctionName",
    "AWS::IAM::Role": "RoleName",
    "AWS::Logs::LogGroup": "LogGroupName",
    "AWS::CloudWatch::Alarm": "AlarmName",
    "AWS::CloudWatch::Dashboard": "DashboardName",
}
ARNS = {
    "AWS::SQS::Queue": "sqs:{here}:{name}",
    "AWS::SNS::Topic": "sns:{here}:{name}",
    "AWS::Lambda::Function": "lambda:{here}:function:{name}",
    "AWS::IAM::Role": "iam::{account}:role/{name}",
    "AWS::Logs::LogGroup": "logs:{here}:log-group:{name}:*",
    "AWS::CloudWatch::Alarm": "cloudwatch:{here}:alarm:{name}",
    "AWS::DynamoDB::Table": "dynamodb:{here}:table/{name}",
    "AWS::KMS::Key": "kms:{here}:key/{name}",
    "AWS::Events::EventBus": "events:{here}:event-bus/{name}",
    "AWS::S3::Bucket": "s3:::{name}",
}


@dataclass
class Deployed:
    """A resource with no name of its own is named after its logical id."""

    template: dict[str, Any]
    account: str = HUB
    region: str = HOME
    partition: str = "aws"
    parameters: dict[str, str] | None = None

    @cached_property
    def resources(self) -> dict[str, dict[str, Any]]:
        return {
            id: resource | {"Properties": self._resolve(resource.get("Properties", {}))}
            for id, resource in self.template["Resources"].items()
            if "Condition" not in resource or self._holds(resource["Condition"])
        }

    def all(self, kind: str) -> list[dict[str, Any]]:
        return [resource["Properties"] for resource in self.resources.values() if resource["Type"] == f"AWS::{kind}"]

    def one(self, kind: str, **having: object) -> dict[str, Any]:
        [found] = [item for item in self.all(kind) if all(item.get(key) == value for key, value in having.items())]
        return found

    def named(self, kind: str) -> dict[str, dict[str, Any]]:
        return {item.get(NAMED_BY.get(f"AWS::{kind}", "Name"), ""): item for item in self.all(kind)}

    def ids(self, kind: str) -> set[str]:
        return {id for id, resource in self.resources.items() if resource["Type"] == f"AWS::{kind}"}

    def grants(self, role: str) -> list[dict[str, Any]]:
        """Every statement that a role holds."""
        made = self.named("IAM::Role")[role]
        assert "ManagedPolicyArns" not in made
        attached = [policy for policy in self.all("IAM::Policy") if role in policy["Roles"]]
        return [s for policy in (*made.get("Policies", ()), *attached) for s in policy["PolicyDocument"]["Statement"]]

    def queue_policy(self, name: str) -> list[dict[str, Any]]:
        return self.one("SQS::QueuePolicy", Queues=[self.url(name)])["PolicyDocument"]["Statement"]

    def url(self, queue: str) -> str:
        return f"https://sqs.{self.region}.amazonaws.com/{self.account}/{queue}"

    def arn(self, service: str, resource: str) -> str:
        return f"arn:{self.partition}:{service}:{'' if service == 'iam' else self.region}:{self.account}:{resource}"

    def _holds(self, condition: str) -> bool:
        return self._resolve(self.template["Conditions"][condition])

    def _name(self, id: str) -> tuple[str, str]:
        resource = self.template["Resources"][id]
        assert "Condition" not in resource or self._holds(resource["Condition"]), f"{id} is not made here"
        kind = resource["Type"]
        return kind, self._resolve(resource["Properties"].get(NAMED_BY.get(kind, "Name"), id))

    def _arn_of(self, id: str) -> str:
        kind, name = self._name(id)
        here = f"{self.region}:{self.account}"
        return f"arn:{self.partition}:" + ARNS[kind].format(here=here, account=self.account, name=name)

    def _ref(self, id: str) -> str:
        defaults = {name: value.get("Default") for name, value in self.template.get("Parameters", {}).items()}
        pseudo = {"AWS::AccountId": self.account, "AWS::Region": self.region, "AWS::Partition": self.partition}
        if value := (defaults | pseudo | (self.parameters or {})).get(id):
            return value
        kind, name = self._name(id)
        return self.url(name) if kind == "AWS::SQS::Queue" else self._arn_of(id) if kind == "AWS::SNS::Topic" else name

    def _resolve(self, value: Any) -> Any:
        match value:
            case list():
                return [self._resolve(item) for item in value]
            case {"Ref": id}:
                return self._ref(id)
            case {"Fn::GetAtt": [id, "Arn"]}:
                return self._arn_of(id)
            case {"Fn::GetAtt": [id, "QueueName"]}:
                return self._name(id)[1]
            case {"Fn::Join": [separator, items]}:
                return separator.join(self._resolve(items))
            case {"Fn::Sub": str(text)}:
                return re.sub(r"\$\{(.+?)\}", lambda match: self._ref(match[1]), text)
            case {"Fn::If": [condition, then, otherwise]}:
                return self._resolve(then if self._holds(condition) else otherwise)
            case {"Fn::Equals": [left, right]}:
                return self._resolve(left) == self._resolve(right)
            case {"Fn::Not": [operand]}:
                return not self._resolve(operand)
            case {"Fn::And": operands}:
                return all(self._resolve(operands))
            case {"Condition": str(name)}:
                return self._holds(name)
            case dict():
                assert not any(key.startswith("Fn::") for key in value), value
                return {key: self._resolve(item) for key, item in value.items()}
        return value
