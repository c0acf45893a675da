"""Finds the VPC networking calls that report success and leave something wrong."""
