"""Who may do what. `approve` is the pure decision; `authorize` applies it in a turn."""

from hivespace_policies.approval.answers import Revocation
from hivespace_policies.approval.decision import Decision, approve
from hivespace_policies.approval.gate import authorize
from hivespace_policies.approval.rules import ApprovalPolicy, Rule
from hivespace_policies.approval.scope import ApprovalRequest, Permit, Scope, Veto

__all__ = [
    "ApprovalPolicy",
    "ApprovalRequest",
    "Decision",
    "Permit",
    "Revocation",
    "Rule",
    "Scope",
    "Veto",
    "approve",
    "authorize",
]
