variable "vpc" {}
variable "peer_vpc" {}

resource "aws_vpc_peering_connection" "this" {
  vpc_id      = var.vpc
  peer_vpc_id = var.peer_vpc
}

resource "aws_vpc_peering_connection_accepter" "this" {
  vpc_peering_connection_id = aws_vpc_peering_connection.this.id
  auto_accept               = true
}

output "requested" { value = aws_vpc_peering_connection.this.id }
output "accepted" { value = aws_vpc_peering_connection_accepter.this.id }
