"""The `typechecker` settings, and the diagnostics that they let through."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from agencyc import resolve as r
from agencyc.diagnostics import Diagnostic, Severity
from agencyc.syntax import nodes as n

# The codes whose level a setting chooses: "silent", "warn" or "error".
_SETTING_OF = {
    "AG2008": "strictMemberAccess",
    "AG2009": "strictMemberAccess",
    "AG2012": "definiteReturns",
    "AG3009": "unhandledInterrupts",
    "AG4004": "undefinedFunctions",
    "AG4007": "undefinedVariables",
    "AG5002": "matchExhaustiveness",
}


def as_configured(diagnostic: Diagnostic, options: Mapping[str, object]) -> Diagnostic | None:
    """The diagnostic, a warning in its place, or None, as the `typechecker` settings say."""
    level = options.get(_SETTING_OF.get(diagnostic.code or "", ""))
    if level == "silent" or options.get("enabled") is False:
        return None
    is_lenient = level == "warn" or options.get("strict") is False
    return replace(diagnostic, severity=Severity.WARNING) if is_lenient else diagnostic


@dataclass(eq=False, slots=True)
class Reporter:
    """Collects diagnostics. `ill_typed` holds the modules with a type error, reported or not."""

    options: Mapping[str, object]
    diagnostics: dict[Diagnostic, None] = field(default_factory=dict)
    ill_typed: set[r.Module] = field(default_factory=set)

    @property
    def enabled(self) -> bool:
        return self.options.get("enabled") is not False

    @property
    def requires_annotations(self) -> bool:
        return self.options.get("strictTypes") is True

    @property
    def flags_pauses(self) -> bool:
        """Pausing is normal, so only a project that asks is told where it can happen."""
        return self.options.get("unhandledInterrupts", "silent") != "silent"

    def report(
        self,
        module: r.Module,
        place: n.Node,
        code: str | None,
        message: str,
        hint: str | None = None,
        *,
        warn: bool = False,
    ) -> None:
        if not warn:
            self.ill_typed.add(module)
        severity = Severity.WARNING if warn else Severity.ERROR
        found = Diagnostic(severity, module.path, place.span, message, code, hint=hint)
        if kept := as_configured(found, self.options):
            self.diagnostics[kept] = None


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def listed(names: list[str], limit: int = 8) -> str:
    """Names in backticks, with commas between."""
    text = ", ".join(f"`{name}`" for name in names[:limit])
    return text if len(names) <= limit else f"{text} and {len(names) - limit} more"
