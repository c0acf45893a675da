provider "aws" {
  region = "us-east-1"
}

resource "aws_vpn_gateway" "main" {
}

resource "aws_customer_gateway" "office" {
  type       = "ipsec.1"
  bgp_asn    = 65010
  ip_address = "198.51.100.1"
}

resource "aws_vpn_connection" "office" {
  type                            = "ipsec.1"
  customer_gateway_id             = aws_customer_gateway.office.id
  vpn_gateway_id                  = aws_vpn_gateway.main.id
  tunnel1_dpd_timeout_action      = "restart"
  tunnel1_ike_versions            = ["ikev2"]
  tunnel1_phase1_dh_group_numbers = [14]
}
