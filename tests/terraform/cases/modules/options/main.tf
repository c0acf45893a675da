variable "peering" {}
variable "side" { default = "requester" }

resource "aws_vpc_peering_connection_options" "this" {
  vpc_peering_connection_id = var.peering

  dynamic "requester" {
    for_each = var.side == "requester" ? [1] : []
    content { allow_remote_vpc_dns_resolution = true }
  }
  dynamic "accepter" {
    for_each = var.side == "accepter" ? [1] : []
    content { allow_remote_vpc_dns_resolution = true }
  }
}
