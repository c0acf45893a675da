# Faults that a first plan shows only through its references. It is never applied.

provider "aws" {
  region = "us-east-1"
}

provider "aws" {
  alias  = "peer"
  region = "us-east-1"
  assume_role { role_arn = "arn:aws:iam::222222222222:role/peer" }
}

resource "aws_vpc" "main" {
  count                = 2
  cidr_block           = "10.${count.index}.0.0/16"
  enable_dns_hostnames = true
}

resource "aws_vpc" "peer" {
  provider             = aws.peer
  cidr_block           = "10.9.0.0/16"
  enable_dns_hostnames = true
}

resource "aws_internet_gateway" "out" { vpc_id = aws_vpc.main[0].id }

resource "aws_vpc_peering_connection" "across" {
  vpc_id        = aws_vpc.main[0].id
  peer_vpc_id   = aws_vpc.peer.id
  peer_owner_id = "222222222222"
}

module "request" {
  source   = "../modules/request"
  vpc      = aws_vpc.main[0].id
  peer_vpc = aws_vpc.main[1].id
}

variable "router" {
  default   = "198.51.100.99"
  sensitive = true
}

resource "aws_ec2_transit_gateway" "hub" {}

module "tables" {
  source = "../modules/tables"
  vpc    = aws_vpc.main[0].id
  routes = {}
}

module "route" {
  for_each = toset(["a"])
  source   = "../modules/route"
  table    = module.tables.ids[0]
  gateway  = aws_ec2_transit_gateway.hub.id
}

resource "aws_route_table" "inline" {
  vpc_id = aws_vpc.main[0].id
  route {
    cidr_block = "0.0.0.0/0"
    gateway_id = aws_internet_gateway.out.id
  }
  route {
    cidr_block = "10.60.0.0/16"
    gateway_id = aws_ec2_transit_gateway.hub.id
  }
}

resource "aws_route_table" "dynamic" {
  for_each = toset(["a", "b"])
  vpc_id   = aws_vpc.main[0].id
  dynamic "route" {
    for_each = each.key == "a" ? ["0.0.0.0/0"] : []
    content {
      cidr_block = route.value
      gateway_id = aws_internet_gateway.out.id
    }
  }
}

resource "aws_route" "beside" {
  for_each               = aws_route_table.dynamic
  route_table_id         = each.value.id
  destination_cidr_block = "10.70.0.0/16"
  transit_gateway_id     = aws_ec2_transit_gateway.hub.id
}

resource "aws_vpc_endpoint" "s3" {
  vpc_id          = aws_vpc.main[0].id
  service_name    = "com.amazonaws.us-east-1.s3"
  route_table_ids = module.tables.ids
}

resource "aws_vpc_endpoint_route_table_association" "s3" {
  vpc_endpoint_id = aws_vpc_endpoint.s3.id
  route_table_id  = aws_route_table.inline.id
}

resource "aws_vpc_peering_connection_accepter" "across" {
  provider                  = aws.peer
  vpc_peering_connection_id = aws_vpc_peering_connection.across.id
  auto_accept               = true
  accepter { allow_remote_vpc_dns_resolution = false }
}

resource "aws_vpc_peering_connection_options" "other_side" {
  vpc_peering_connection_id = aws_vpc_peering_connection_accepter.across.id
  accepter { allow_remote_vpc_dns_resolution = true }
}

module "options" {
  source  = "../modules/options"
  peering = module.request.requested
}

resource "aws_customer_gateway" "twins" {
  count      = 2
  type       = "ipsec.1"
  ip_address = var.router
  bgp_asn    = 65010
}
