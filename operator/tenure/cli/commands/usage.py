import time
from datetime import timedelta

import click

from tenure.api.money import format_money, to_dollars
from tenure.api.units import parse_duration
from tenure.cli import output
from tenure.cli.options import json_option
from tenure.cli.session import Session, pass_session
from tenure.kube.user import Json

_COLUMNS = {
    "turns": "TURNS",
    "toolCalls": "TOOL CALLS",
    "inputTokens": "INPUT",
    "cachedTokens": "CACHED",
    "outputTokens": "OUTPUT",
    "reasoningTokens": "REASONING",
    "estimatedTokens": "ESTIMATED",
    "tokens": "TOKENS",
}


@click.command("usage")
@click.argument("name", metavar="[RUN]", default="")
@click.option("-A", "--all-namespaces", "everywhere", is_flag=True, help="Count the runs of every namespace.")
@click.option("--since", type=parse_duration, metavar="DURATION", help="Only runs created within this time, as 7d.")
@json_option
@pass_session
def command(session: Session, name: str, everywhere: bool, since: timedelta | None, as_json: bool) -> None:
    """Show what runs have spent through the gateway, oldest first. Deleted runs count too."""
    since_ms = max(0, int((time.time() - since.total_seconds()) * 1000)) if since is not None else 0
    rows: list[Json] = []
    for namespace in session.namespaces() if everywhere else [session.namespace]:
        found = session.journal.usage(namespace, name.rpartition("/")[2], since_ms)
        rows += found["items"]
        if found["cut"]:
            output.note(f'warning: only the newest {len(found["items"]):,} runs in "{namespace}" count; use --since')
    rows.sort(key=lambda row: (row["namespace"], row["createdAt"], row["name"]))
    total = {key: sum(row[key] for row in rows) for key in (*_COLUMNS, "nanoUSD")}

    if as_json:
        output.write_json({"items": [_in_dollars(row) for row in rows], "total": _in_dollars(total)})
    elif not rows:
        output.note(f'run "{name}" has made no call' if name else "no run has made a call")
    else:
        header = [*["NAMESPACE"] * everywhere, "NAME", "OUTCOME", *_COLUMNS.values(), "COST"]
        lines = [[*[row["namespace"]] * everywhere, row["name"], row["outcome"], *_figures(row)] for row in rows]
        output.table([header, *lines, [*[""] * everywhere, "TOTAL", "", *_figures(total)]])


def _figures(row: Json) -> list[str]:
    return [*(f"{row[key]:,}" for key in _COLUMNS), format_money(row["nanoUSD"])]


def _in_dollars(row: Json) -> Json:
    return row | {"costUSD": float(to_dollars(row["nanoUSD"]))}
