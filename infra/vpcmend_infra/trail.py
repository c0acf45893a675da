"""A trail for an account that has none: EventBridge gets no API calls unless one is logging."""

from aws_cdk import Duration, RemovalPolicy
from aws_cdk import aws_cloudtrail as cloudtrail
from aws_cdk import aws_s3 as s3
from constructs import Construct

from vpcmend.blueprint.watch import RETENTION
from vpcmend_infra.nag import excuse


class Trail(Construct):
    def __init__(self, scope: Construct, id: str, *, name: str, every_region: bool) -> None:
        super().__init__(scope, id)
        self.bucket = s3.Bucket(
            self,
            "Bucket",
            encryption=s3.BucketEncryption.S3_MANAGED,
            block_public_access=s3.BlockPublicAccess.BLOCK_ALL,
            enforce_ssl=True,
            lifecycle_rules=[s3.LifecycleRule(expiration=Duration.days(RETENTION.days))],
            # CloudFormation can't delete a bucket that holds anything.
            removal_policy=RemovalPolicy.RETAIN,
        )
        excuse(self.bucket, "S1", "Nothing reads this bucket: the trail exists so that EventBridge gets the calls.")
        cloudtrail.Trail(
            self,
            "Trail",
            trail_name=name,
            bucket=self.bucket,
            management_events=cloudtrail.ReadWriteType.WRITE_ONLY,
            is_multi_region_trail=every_region,
            include_global_service_events=every_region,  # a multi-Region trail must
        )
