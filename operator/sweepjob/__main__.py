"""`python -m sweepjob` is the `sweepjob` command."""

from sweepjob.cli import main

main(prog_name="sweepjob")
