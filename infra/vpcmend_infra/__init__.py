"""CDK constructs that deploy vpcmend."""
