# A peering across Regions. Its DNS option can't be set until it is accepted, which comes later in the same apply.

terraform {
  required_providers {
    aws = { source = "hashicorp/aws" }
  }
}

provider "aws" {
  region              = "us-east-1"
  allowed_account_ids = ["123456789012"] # the sandbox's, so that this can't be applied to a real account
}

provider "aws" {
  alias               = "peer"
  region              = "eu-west-1"
  allowed_account_ids = ["123456789012"]
}

variable "declare_dns" {
  description = "With false, the option is left to vpcmend."
  default     = true
}

resource "aws_vpc" "app" {
  cidr_block           = "10.3.0.0/16"
  enable_dns_hostnames = true
}

resource "aws_vpc" "data" {
  provider             = aws.peer
  cidr_block           = "10.4.0.0/16"
  enable_dns_hostnames = true
}

resource "aws_vpc_peering_connection" "link" {
  vpc_id      = aws_vpc.app.id
  peer_vpc_id = aws_vpc.data.id
  peer_region = "eu-west-1"
}

resource "aws_vpc_peering_connection_options" "requester" {
  count                     = var.declare_dns ? 1 : 0
  vpc_peering_connection_id = aws_vpc_peering_connection.link.id

  requester {
    allow_remote_vpc_dns_resolution = true
  }
}

resource "aws_vpc_peering_connection_accepter" "link" {
  provider                  = aws.peer
  vpc_peering_connection_id = aws_vpc_peering_connection.link.id
  auto_accept               = true

  # Without this, the two race, and the apply fails only some of the time.
  depends_on = [aws_vpc_peering_connection_options.requester]
}
