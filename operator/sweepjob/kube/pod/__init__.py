"""What the operator makes of a user's pod template."""
