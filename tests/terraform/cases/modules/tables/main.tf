variable "vpc" {}
variable "routes" {}

resource "aws_route_table" "this" {
  count  = 2
  vpc_id = var.vpc
}

resource "aws_route" "this" {
  for_each                  = var.routes
  route_table_id            = aws_route_table.this[0].id
  destination_cidr_block    = each.key
  gateway_id                = lookup(each.value, "gateway_id", null)
  vpc_peering_connection_id = lookup(each.value, "vpc_peering_connection_id", null)
}

output "ids" { value = aws_route_table.this[*].id }
