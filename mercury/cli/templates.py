"""The `templates` command: list repeated sentences, and mark them as template text."""

from dataclasses import asdict
from pathlib import Path

import click

import mercury
from mercury.cli import terminal
from mercury.cli.terminal import format_count, print_json, print_table


@click.command()
@terminal.index_option
@click.option("--mark", multiple=True, metavar="ID", help="Mark a listed sentence; repeatable.")
@click.option("--unmark", multiple=True, metavar="ID", help="Undo --mark; repeatable.")
@click.option(
    "--min-patients",
    type=click.IntRange(1),
    default=3,
    show_default=True,
    help="List sentences that occur for at least this many patients.",
)
@click.option("--limit", type=click.IntRange(0), default=50, show_default=True, help="Rows shown.")
@terminal.workers_option
@terminal.json_option
def templates(
    index_directory: Path,
    mark: tuple[str, ...],
    unmark: tuple[str, ...],
    min_patients: int,
    limit: int,
    workers: int | None,
    as_json: bool,
) -> None:
    """List sentences that repeat across the archive and give findings.

    A sentence that you mark as template text gives no finding, in any report.
    """
    if mark or unmark:
        with terminal.show_progress() as progress:
            summary = mercury.mark_templates(
                index_directory,
                mark=mark,
                unmark=unmark,
                workers=workers or terminal.count_cores(),
                progress=progress,
            )
        if as_json:
            print_json(asdict(summary))
        else:
            click.echo(f"{format_count(summary.reannotated, 'report')} annotated again.")
        return
    listing = terminal.open_index(index_directory).list_templates(min_patients)
    if as_json:
        print_json(asdict(listing))
        return
    shown = [each for rank, each in enumerate(listing.sentences) if rank < limit or each.marked]
    click.echo(
        f"{len(shown):,} of {format_count(len(listing.sentences), 'sentence')} shown; counted in "
        f"{listing.scanned_reports:,} of {format_count(listing.total_reports, 'report')}."
    )
    rows = [
        [
            each.id,
            f"{each.reports:,}",
            f"{each.patients:,}",
            f"{each.text or '(in no counted report)'} "
            f"[{'marked' if each.marked else ', '.join(each.concepts)}]",
        ]
        for each in shown
    ]
    if rows:
        print_table([["id", "reports", "patients", "sentence [findings]"], *rows], (0, 3))
