"""A call counts in the accounts of all the run's ancestors, in the same transaction as in its own."""

from collections.abc import Iterable

from tenure.journal import account_rows, entries
from tenure.journal.transaction import Transaction
from tenure.rules.account import PoolNeed
from tenure.rules.amounts import Amount
from tenure.rules.pools import Pool, PoolKey


def open_pools(tx: Transaction, keys: Iterable[PoolKey]) -> dict[PoolKey, Pool]:
    accounts = {key: account_rows.load(tx.db, key.run)[0] for key in keys}
    return {key: Pool(account.spent, account.held + account.lent) for key, account in accounts.items()}


def post(tx: Transaction, ancestors: Iterable[str], spent: Amount, held: Amount) -> None:
    for uid in ancestors if (spent, held) != (Amount(), Amount()) else ():
        if entries.find(tx.db, uid):  # else it has expired
            account, before = account_rows.load(tx.db, uid)
            account.spent += spent
            account.spent_below += spent
            account.lent += held
            account_rows.store(tx, uid, account, before)


def pass_up(tx: Transaction, keys: Iterable[PoolKey], needs: PoolNeed | None) -> None:
    """The ancestor whose budget has refused a call pauses or ends, as if the call had been its own."""
    for key in keys:
        if needs and key.id == needs.pool:
            account, before = account_rows.load(tx.db, key.run)
            account.needs = needs.total
            account_rows.store(tx, key.run, account, before)
