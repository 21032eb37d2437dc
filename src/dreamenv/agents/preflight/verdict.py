"""What preflight finds, and what it decides."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any, Literal

Decision = Literal["clear", "ask", "deny"]
Kind = Literal["secret", "create", "change", "move", "overwrite", "delete", "network", "unclear", "trusted"]

_ORDER: list[Decision] = ["clear", "ask", "deny"]


def gravest(decisions: Iterable[Decision]) -> Decision:
    return max(["clear", *decisions], key=_ORDER.index)


@dataclass(frozen=True)
class Finding:
    """One effect. A `change`, such as appending, loses nothing; a `move` names the path that was left."""

    kind: Kind
    path: str = ""
    """Absolute, with links resolved."""
    detail: str = ""
    decision: Decision = "clear"
    source: Literal["rules", "model"] = "rules"

    def __str__(self) -> str:
        what = f"{'reads' if self.kind == 'secret' else self.kind} {self.path}" if self.path else ""
        return ": ".join(filter(None, (what, self.detail))) + (" (the model's guess)" * (self.source == "model"))


@dataclass(frozen=True)
class Step:
    action: Any
    """A command, or a tool call."""
    findings: tuple[Finding, ...]
    output: str | None = None
    """As the model predicts it, if it was asked."""

    @property
    def decision(self) -> Decision:
        return gravest(finding.decision for finding in self.findings)


@dataclass(frozen=True)
class Verdict:
    """True only when there is no objection."""

    steps: tuple[Step, ...]

    @property
    def decision(self) -> Decision:
        return gravest(step.decision for step in self.steps)

    @property
    def reasons(self) -> list[str]:
        """The objections, gravest first."""
        findings = [finding for step in self.steps for finding in step.findings]
        return [str(finding) for level in ("deny", "ask") for finding in findings if finding.decision == level]

    @property
    def summary(self) -> str:
        reasons = self.reasons
        return "; ".join(reasons[:5]) + (f"; and {len(reasons) - 5:,} more" if reasons[5:] else "")

    def __bool__(self) -> bool:
        return self.decision == "clear"

    def to_json(self) -> dict[str, Any]:
        steps = [{**asdict(step), "decision": step.decision} for step in self.steps]
        return {"version": 1, "decision": self.decision, "reasons": self.reasons, "steps": steps}
