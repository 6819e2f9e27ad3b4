"""`hbc explain`."""

from pathlib import Path

import click

from hbc.check import check_module
from hbc.cli.sources import for_each, source_paths, sources_argument
from hbc.syntax import parse_file
from hbc.tools.explain import explained


@click.command("explain")
@sources_argument
def explain_command(sources: tuple[str, ...]) -> None:
    """Show each method's shapes, cost and writes.

    A line that starts with `whole` names the source of work that grows with a whole table.
    """

    def explain_one(path: Path) -> bool:
        click.echo(f"{explained(check_module(parse_file(path))) or f'{path} has no `fn` or `model`'}\n")
        return True

    for_each(source_paths(sources), explain_one)
