"""The `vpcmend` command."""
