"""One module for each `type` of policy, with its class as `JUDGE`. Each is imported on use, as one needs numpy."""
