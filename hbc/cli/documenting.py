"""`hbc doc`."""

from pathlib import Path

import click

from hbc.cli.sources import for_each, source_paths, sources_argument
from hbc.diagnostics import HbcError
from hbc.syntax import parse_file
from hbc.tools.doc.pages import page_of
from hbc.tools.doc.site import MARK, rendered
from hbc.tools.outputs import is_current, refuse_foreign, write_text


@click.command("doc")
@sources_argument
@click.option(
    "-o", "--output", type=click.Path(file_okay=False, path_type=Path), default="reference", show_default=True
)
@click.option("--format", "style", type=click.Choice(["html", "markdown"]), default="html", show_default=True)
@click.option("--check", is_flag=True, help="Write nothing, and fail if a page is missing or stale.")
def doc_command(sources: tuple[str, ...], output: Path, style: str, check: bool) -> None:
    """Write a reference page for each source, and an index."""
    pages = [page_of(parse_file(path)) for path in source_paths(sources)]
    files = {output / name: text for name, text in rendered(pages, "html" if style == "html" else "md").items()}
    for path in files:
        refuse_foreign(path, MARK)

    def update(path: Path) -> bool:
        if not is_current(path, files[path]):
            if check:
                raise HbcError(f"{path} is {'stale' if path.exists() else 'missing'}; run this without --check")
            write_text(path, files[path])
        return True

    for_each(files, update)
    click.echo(f"{next(iter(files))} and its pages are up to date")
