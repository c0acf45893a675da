# Correct, in the ways that look most like a fault.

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

variable "stage" { default = "one" }
variable "service" { default = "s3" }
variable "no_tables" { default = null }

resource "aws_vpc_peering_connection_accepter" "across" {
  provider                  = aws.peer
  vpc_peering_connection_id = aws_vpc_peering_connection.across.id
  auto_accept               = true
  tags                      = { Stage = var.stage }
  accepter { allow_remote_vpc_dns_resolution = true }
}

resource "aws_vpc_peering_connection_options" "waits" {
  vpc_peering_connection_id = aws_vpc_peering_connection.across.id
  requester { allow_remote_vpc_dns_resolution = true }
  depends_on = [aws_vpc_peering_connection_accepter.across]
}

module "options" {
  source  = "../modules/options"
  peering = module.request.accepted
}

module "options_that_wait" {
  source     = "../modules/options"
  peering    = module.request.requested
  side       = "accepter"
  depends_on = [module.request]
}

module "tables" {
  source = "../modules/tables"
  vpc    = aws_vpc.main[0].id
  routes = { "10.1.0.0/16" = { vpc_peering_connection_id = module.request.accepted } }
}

resource "aws_route_table" "plain" {
  vpc_id = aws_vpc.main[0].id
  tags   = { Stage = var.stage }
}

module "route" {
  source  = "../modules/route"
  table   = aws_route_table.plain.id
  gateway = aws_internet_gateway.out.id
}

resource "aws_route_table" "inline" {
  vpc_id = aws_vpc.main[0].id
  route {
    cidr_block = "0.0.0.0/0"
    gateway_id = aws_internet_gateway.out.id
  }
  route {
    cidr_block                = aws_vpc.main[1].cidr_block
    vpc_peering_connection_id = module.request.accepted
  }
  route {
    cidr_block = "10.60.0.0/16"
    gateway_id = var.stage != "" ? aws_internet_gateway.out.id : aws_vpc_peering_connection.across.id
  }
}

resource "aws_vpc_endpoint" "gateway" {
  vpc_id          = aws_vpc.main[0].id
  service_name    = "com.amazonaws.us-east-1.${var.service}"
  route_table_ids = var.no_tables
  tags            = { Stage = var.stage }
}

resource "aws_vpc_endpoint_route_table_association" "gateway" {
  vpc_endpoint_id = aws_vpc_endpoint.gateway.id
  route_table_id  = aws_route_table.plain.id
}

resource "aws_customer_gateway" "pair" {
  for_each    = toset(["a", "b"])
  type        = "ipsec.1"
  ip_address  = "198.51.100.9"
  bgp_asn     = 65010
  device_name = each.key
}

resource "aws_customer_gateway" "in_the_other_account" {
  provider    = aws.peer
  type        = "ipsec.1"
  ip_address  = "198.51.100.9"
  bgp_asn     = 65010
  device_name = "a"
}
