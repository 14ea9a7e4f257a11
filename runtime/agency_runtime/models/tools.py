"""Functions as a model sees them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from agency_runtime.calls.parameters import PythonSignature
from agency_runtime.calls.python import python_signature
from agency_runtime.core import Signature, replays_version_1, signature_of
from agency_runtime.core.branch import calling_frame
from agency_runtime.core.signatures import Untyped
from agency_runtime.providers.request import ToolSpec
from agency_runtime.schemas import schema
from agency_runtime.schemas.arguments import ArgumentsSchema, arguments_schema, is_function_type
from agency_runtime.schemas.json_schema import WireSchema
from agency_runtime.values import AgencyError, Failure, Result, Success, describe_kind

_SAVE_DRAFT = (
    "Save your best answer so far, replacing the one saved before. "
    "If the work is stopped early, the saved answer is used."
)


class DescribedSignature(Signature, ABC):
    """The signature of a function whose arguments have a JSON Schema instead of annotations."""

    instructions = ""
    """What a model is told, in its system prompt, while it is offered the function."""

    @abstractmethod
    def json_schema(self) -> Mapping[str, Any]: ...

    @abstractmethod
    def check_arguments(self, given: dict[str, Any]) -> Result[dict[str, Any]]: ...


@dataclass(frozen=True, slots=True)
class Tool:
    function: Any
    signature: Signature
    spec: ToolSpec
    check_arguments: Callable[[dict[str, Any]], Result[dict[str, Any]]]
    saves_draft: bool = False


def make_tool(function: object, output: Any) -> Tool:
    """Describes an Agency or Python function. `output` is the type that `llm()` was asked for."""
    if not callable(function):
        raise AgencyError(f"A tool must be a function, not {describe_kind(function)}.")
    signature = signature_of(function) or python_signature(function)
    if signature.library and signature.body.__name__ == "save_draft":
        spec = ToolSpec(signature.name, _SAVE_DRAFT, _draft_parameters(output))
        return Tool(function, signature, spec, _check_draft, saves_draft=True)
    description = signature.description.strip() or "No description provided."
    if isinstance(signature, DescribedSignature):
        spec = ToolSpec(
            signature.name, description, signature.json_schema(), signature.instructions
        )
        return Tool(function, signature, spec, signature.check_arguments)
    arguments = _arguments_of(_SameParameters(signature))
    wire = _wire_in_version_1(signature) if replays_version_1() else arguments.wire
    spec = ToolSpec(signature.name, description, wire.schema)
    return Tool(function, signature, spec, arguments.check)


def _wire_in_version_1(signature: Signature) -> WireSchema:
    old = signature.as_in_version_1() if isinstance(signature, PythonSignature) else signature
    arguments = _arguments_of.__wrapped__(_SameParameters(old))
    return arguments.wire_in_version_1()


class _SameParameters:
    """A cache key that is equal for all the partials of a function that bind the same names."""

    def __init__(self, signature: Signature) -> None:
        self.signature = signature
        self._key = (id(signature.body), signature.hidden)

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _SameParameters) and self._key == other._key


@lru_cache(maxsize=1024)
def _arguments_of(key: _SameParameters) -> ArgumentsSchema:
    offered = []
    for parameter in key.signature.offered:
        if parameter.name in key.signature.withheld:
            continue
        if not is_function_type(parameter.annotation):
            offered.append(parameter)
        elif not parameter.is_optional:
            raise AgencyError(
                f'A model cannot give the tool "{key.signature.name}" the function that its '
                f'parameter "{parameter.name}" requires. Bind it: .partial({parameter.name}: ...).'
            )
    return arguments_schema(offered, is_python=key.signature.kind == "python")


def _draft_parameters(output: Any) -> dict[str, Any]:
    caller = calling_frame().signature
    # A block declares no return type, but a guard's block has the type of its llm() call.
    returns = output if caller.kind == "block" else caller.returns
    if returns in (Untyped, None, type(None)):
        returns = str
    envelope = schema(returns).output.schema
    value = envelope["properties"]["response"]
    return {**envelope, "properties": {"value": value}, "required": ["value"]}


def _check_draft(given: dict[str, Any]) -> Result[dict[str, Any]]:
    """A draft of the wrong type is still better than none."""
    if "value" not in given:
        return Failure('The argument "value" is missing', never_started=True)
    return Success({"value": given["value"]})
