variable "table" {}
variable "gateway" {}

resource "aws_route" "this" {
  route_table_id         = var.table
  destination_cidr_block = "10.50.0.0/16"
  gateway_id             = var.gateway
}
