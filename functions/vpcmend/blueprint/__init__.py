"""What a deployment is made of, as plain data derived from the checks: for CDK and the sandbox alike."""
