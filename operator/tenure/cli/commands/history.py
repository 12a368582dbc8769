import click

from tenure.cli import output
from tenure.cli.journal import entry_json
from tenure.cli.options import json_option, run_argument, uid_option
from tenure.cli.session import Session, pass_session


@click.command("history")
@run_argument
@uid_option
@json_option
@pass_session
def command(session: Session, name: str, uid: str | None, as_json: bool) -> None:
    """Show everything that happened to a run, in the order in which it happened. It may have been deleted."""
    subject = session.subject(name, uid)
    session.journal.await_seal(subject)
    entries = session.journal.entries(subject)
    if as_json:
        output.write_json({"items": [entry_json(entry) for entry in entries]})
        return
    # An entry is appended when tenure learns of the event, which for the watchdog's signals is after the fact.
    entries.sort(key=lambda entry: (entry.time, entry.seq))
    rows = (
        (entry_json(entry)["time"], _offset((entry.time - entries[0].time).total_seconds()), entry.type, entry.message)
        for entry in entries
    )
    output.table([("TIME", "AFTER", "ENTRY", "WHAT HAPPENED"), *rows])


def _offset(seconds: float) -> str:
    return f"+{seconds:.3f}s" if seconds < 600 else f"+{output.span(seconds)}"
