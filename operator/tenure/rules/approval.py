"""Who may decide on a run's requests, and on what terms. The run and every policy must agree."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from tenure.api.identity import Identity
from tenure.api.settings import Settings
from tenure.api.waiting import Approval, OnDeny
from tenure.rules.governance import Governance


@dataclass(frozen=True, slots=True)
class ApprovalTerms:
    timeout: timedelta | None = None
    aborts: bool = False


def terms_of(settings: Settings, governance: Governance) -> ApprovalTerms:
    rules = [each for _, each in _sources(settings, governance)]
    timeout = min((each.timeout for each in rules if each.timeout), default=None)
    return ApprovalTerms(timeout, aborts=any(each.on_deny is OnDeny.ABORT for each in rules))


def why_not_an_approver(
    who: Identity, namespace: str, creator: str | None, settings: Settings, governance: Governance
) -> str | None:
    sources = _sources(settings, governance)
    if who.user == f"system:serviceaccount:{namespace}:{settings.pod.service_account_name}":
        return f"{who.user} is the agent's own service account"
    if creator in (who.user, None) and not (sources and all(each.allow_self for _, each in sources)):
        whose = f"{who.user} created the run" if creator else "the run has no creator to tell its approver from"
        return f"{whose}, and approval.allowSelf is not set"
    for source, rules in sources:
        if rules.approvers and not any(each.user == who.user or each.group in who.groups for each in rules.approvers):
            return f"{who.user} is not among {source} approval.approvers"
    return None


def _sources(settings: Settings, governance: Governance) -> Sequence[tuple[str, Approval]]:
    # An author must not be able to waive, with allowSelf, an approval that a policy's rules ask for.
    named = [
        (f"policy {each.meta.name}'s", each.spec.approval or (Approval() if each.spec.tools else None))
        for each in governance.policies
    ]
    return [(source, rules) for source, rules in (("the run's", settings.approval), *named) if rules]
