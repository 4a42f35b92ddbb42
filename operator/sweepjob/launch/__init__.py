"""What a trial's trainer receives: its command, its arguments and its environment."""
