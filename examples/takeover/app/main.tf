# The second stack describes the same router. Its apply succeeds, with the first stack's gateway.

terraform {
  required_providers {
    aws = { source = "hashicorp/aws" }
  }
}

provider "aws" {
  region              = "us-east-1"
  allowed_account_ids = ["123456789012"] # the sandbox's, so that this can't be applied to a real account
}

resource "aws_customer_gateway" "router" {
  type       = "ipsec.1"
  ip_address = "198.51.100.7"
  bgp_asn    = 65010
  tags       = { Name = "app-router", Owner = "app" }
}
