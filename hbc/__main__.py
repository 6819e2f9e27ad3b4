"""`python -m hbc` is the `hbc` command."""

from hbc.cli import main

main(prog_name="hbc")
