"""`hbc check`."""

import json
from collections.abc import Sequence
from pathlib import Path

import click

from hbc.check import check_module
from hbc.cli.sources import for_each, source_paths, sources_argument
from hbc.diagnostics import CompileError, Diagnostic
from hbc.syntax import parse_file


@click.command("check")
@sources_argument
@click.option("--format", "style", type=click.Choice(["text", "json"]), default="text", show_default=True)
def check_command(sources: tuple[str, ...], style: str) -> None:
    """Report each source's errors and warnings.

    The exit status is 1 if there is an error. Warnings alone leave it 0.
    """
    # A fault in a file that several sources open is reported once.
    found: dict[Diagnostic, None] = {}

    def check_one(path: Path) -> bool:
        diagnostics = _diagnostics(path)
        found.update(dict.fromkeys(diagnostics))
        return all(diagnostic.severity == "warning" for diagnostic in diagnostics)

    try:
        for_each(source_paths(sources), check_one)
    finally:
        if style == "json":
            click.echo(json.dumps([_record(diagnostic) for diagnostic in found], indent=2))
        elif found:
            click.echo("\n".join(map(str, found)), err=True)


def _diagnostics(path: Path) -> Sequence[Diagnostic]:
    try:
        return check_module(parse_file(path)).warnings
    except CompileError as failure:
        return failure.diagnostics


def _record(diagnostic: Diagnostic) -> dict[str, str | int]:
    span = diagnostic.span
    end = span._replace(start=span.end)
    return {
        "path": span.source.path,
        "line": span.line,
        "column": span.column,
        "end_line": end.line,
        "end_column": end.column,
        "severity": diagnostic.severity,
        "code": diagnostic.code,
        "message": diagnostic.message,
        "hint": diagnostic.hint,
    }
