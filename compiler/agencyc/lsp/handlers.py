"""A handler for each message of the protocol. Each asks one question and converts the answer."""

import gc
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any, TypeVar

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException

from agencyc import resolve as r
from agencyc.diagnostics import Edit, Span, lines_of, normalize
from agencyc.format import format_source
from agencyc.syntax import parse, room_to_recurse

from . import actions, completion, outline, references, rename
from .hover import hover
from .server import AgencyServer
from .signatures import signature_help

_COMPLETION_KINDS = {
    "namespace": "Module",
    "type": "Interface",
    "parameter": "Variable",
    "property": "Field",
}
_WATCHED = "**/{*.agency,*.py,agency.json,agency.local.json}"
_Handler = TypeVar("_Handler", bound=Callable[..., Any])
_FEATURES: list[tuple[str, object, Callable[..., Any]]] = []


def _feature(method: str, options: object = None) -> Callable[[_Handler], _Handler]:
    def register(handler: _Handler) -> _Handler:
        @wraps(handler)
        def handle(ls: AgencyServer, params: Any) -> Any:
            with room_to_recurse():
                return handler(ls, params)

        _FEATURES.append((method, options, handle))
        return handler

    return register


@_feature(lsp.INITIALIZED)
def _initialized(ls: AgencyServer, params: lsp.InitializedParams) -> None:
    _set_folders(ls, params)
    abilities = ls.client_capabilities.workspace
    watching = abilities and abilities.did_change_watched_files
    if watching and watching.dynamic_registration:
        options = lsp.DidChangeWatchedFilesRegistrationOptions([lsp.FileSystemWatcher(_WATCHED)])
        registration = lsp.Registration("files", lsp.WORKSPACE_DID_CHANGE_WATCHED_FILES, options)
        ls.client_register_capability(lsp.RegistrationParams([registration]))


@_feature(lsp.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS)
def _set_folders(ls: AgencyServer, _params: object) -> None:
    uris = [*ls.workspace.folders] or filter(None, [ls.workspace.root_uri])
    ls.files.folders = [ls.file(uri) for uri in uris]


@_feature(lsp.TEXT_DOCUMENT_DID_OPEN)
def _opened(ls: AgencyServer, params: lsp.DidOpenTextDocumentParams) -> None:
    document = params.text_document
    file = ls.file(document.uri)
    ls.files.unsaved[file], ls.uris[file] = document.text, document.uri
    ls.versions[file] = document.version
    ls.changed([file])


@_feature(lsp.TEXT_DOCUMENT_DID_CHANGE)
def _edited(ls: AgencyServer, params: lsp.DidChangeTextDocumentParams) -> None:
    file = ls.file(params.text_document.uri)
    for change in params.content_changes:
        text = change.text
        if isinstance(change, lsp.TextDocumentContentChangePartial):
            text = ls.lines(file).replace(change.range, text)
        ls.files.unsaved[file] = text
    ls.versions[file] = params.text_document.version
    ls.changed([file])


@_feature(lsp.TEXT_DOCUMENT_DID_CLOSE)
def _closed(ls: AgencyServer, params: lsp.DidCloseTextDocumentParams) -> None:
    file = ls.file(params.text_document.uri)
    ls.files.unsaved.pop(file, None)
    ls.versions.pop(file, None)
    ls.changed([file])


@_feature(lsp.TEXT_DOCUMENT_DID_SAVE)
def _saved(ls: AgencyServer, params: lsp.DidSaveTextDocumentParams) -> None:
    ls.changed([ls.file(params.text_document.uri)])


@_feature(lsp.WORKSPACE_DID_CHANGE_WATCHED_FILES)
def _changed_on_disk(ls: AgencyServer, params: lsp.DidChangeWatchedFilesParams) -> None:
    ls.changed(ls.file(each.uri) for each in params.changes if each.uri.endswith(".agency"))


@_feature(lsp.TEXT_DOCUMENT_HOVER)
def _hover(ls: AgencyServer, params: lsp.HoverParams) -> lsp.Hover | None:
    if not ((found := ls.name_at(params)) and (text := hover(*found))):
        return None
    return lsp.Hover(_markdown(text), ls.lines(found[0].file).range(found[1].span))


def _markdown(text: str) -> lsp.MarkupContent:
    return lsp.MarkupContent(lsp.MarkupKind.Markdown, text)


@_feature(lsp.TEXT_DOCUMENT_COMPLETION, lsp.CompletionOptions([".", '"', "/", ":", "<"]))
def _complete(ls: AgencyServer, params: lsp.CompletionParams) -> dict[str, object]:
    file = ls.file(params.text_document.uri)
    lines, text = ls.lines(file), normalize(ls.text(file))
    span, choices = completion.complete(
        ls.files.project(file), file, text, *lines.place(params.position)
    )
    if params.context and params.context.trigger_character in (":", "<", "/", '"'):
        choices = [
            each
            for each in choices
            if each.kind in ("event", "file", "folder", "value") or "::" in each.label
        ]
    # Plain values: converting a few hundred of lsprotocol's objects takes as long as finding them.
    replaced = {
        side: {"line": each.line, "character": each.character}
        for side, each in (("start", lines.position(*span[:2])), ("end", lines.position(*span[2:])))
    }
    items = [
        {
            "label": label,
            "kind": lsp.CompletionItemKind[
                _COMPLETION_KINDS.get(kind, kind[0].upper() + kind[1:])
            ].value,
            "detail": detail,
            "sortText": f"{rank:04}",
            "textEdit": {"range": replaced, "newText": label + suffix},
        }
        for rank, (label, kind, detail, suffix) in enumerate(choices)
    ]
    return {"isIncomplete": False, "items": items}


@_feature(lsp.TEXT_DOCUMENT_SIGNATURE_HELP, lsp.SignatureHelpOptions(["(", ","]))
def _signature_help(ls: AgencyServer, params: lsp.SignatureHelpParams) -> lsp.SignatureHelp | None:
    file = ls.file(params.text_document.uri)
    place, text = ls.lines(file).place(params.position), normalize(ls.text(file))
    with completion.at_cursor(ls.files.project(file), file, text, *place) as (analysis, _):
        found = signature_help(analysis, *place)
    if found is None:
        return None
    signature, active = found
    parameters = [
        lsp.ParameterInformation(e.label, signature.about(e) or None) for e in signature.parameters
    ]
    about = signature.docstring.partition("@param")[0].strip()
    information = lsp.SignatureInformation(str(signature), _markdown(about), parameters)
    return lsp.SignatureHelp([information], 0, active)


@_feature(lsp.TEXT_DOCUMENT_DEFINITION)
def _definition(ls: AgencyServer, params: lsp.DefinitionParams) -> list[lsp.Location] | None:
    found = ls.name_at(params)
    return ls.locations(references.definitions(*found)) if found else None


@_feature(lsp.TEXT_DOCUMENT_REFERENCES)
def _references(ls: AgencyServer, params: lsp.ReferenceParams) -> list[lsp.Location] | None:
    found, declaration = ls.name_at(params), params.context.include_declaration
    return ls.locations(references.references(*found, declaration=declaration)) if found else None


@_feature(lsp.TEXT_DOCUMENT_PREPARE_RENAME)
def _prepare_rename(ls: AgencyServer, params: lsp.PrepareRenameParams) -> lsp.Range | None:
    if not (found := ls.name_at(params)):
        return None
    try:
        rename.check_renameable(*found)
    except rename.CannotRename as reason:
        raise _Refusal(str(reason)) from None
    return ls.lines(found[0].file).range(found[1].span)


@_feature(lsp.TEXT_DOCUMENT_RENAME)
def _rename(ls: AgencyServer, params: lsp.RenameParams) -> lsp.WorkspaceEdit | None:
    if not (found := ls.name_at(params)):
        return None
    try:
        edits = rename.rename(ls.files, *found, params.new_name)
    except rename.CannotRename as reason:
        raise _Refusal(str(reason)) from None
    return lsp.WorkspaceEdit({ls.uri(file): ls.edits(file, its) for file, its in edits.items()})


class _Refusal(JsonRpcException):
    CODE = lsp.LSPErrorCodes.RequestFailed.value


@_feature(
    lsp.TEXT_DOCUMENT_CODE_ACTION,
    lsp.CodeActionOptions(["quickfix", actions.REMOVE_IMPORTS, actions.FIX_ALL]),
)
def _actions(ls: AgencyServer, params: lsp.CodeActionParams) -> list[lsp.CodeAction]:
    file = ls.file(params.text_document.uri)
    analysis, lines = ls.files.analysis(file), ls.lines(file)
    return [
        lsp.CodeAction(
            each.title,
            each.kind,
            [ls.diagnostic(file, lines, each.diagnostic)] if each.diagnostic else None,
            edit=lsp.WorkspaceEdit({ls.uri(each.file): ls.edits(each.file, each.edits)}),
        )
        for each in (actions.actions(analysis, lines.span(params.range)) if analysis else ())
        if each.kind.startswith(tuple(params.context.only or [""]))
    ]


@_feature(lsp.TEXT_DOCUMENT_FORMATTING)
def _format(ls: AgencyServer, params: lsp.DocumentFormattingParams) -> list[lsp.TextEdit]:
    file = ls.file(params.text_document.uri)
    text = normalize(ls.text(file))
    formatted, lines = format_source(file.name, text)[0], lines_of(text)
    whole = Span(1, 1, len(lines), len(lines[-1]) + 1)
    return [] if formatted == text else ls.edits(file, [Edit(whole, formatted)])


@_feature(lsp.TEXT_DOCUMENT_DOCUMENT_SYMBOL)
def _symbols(ls: AgencyServer, params: lsp.DocumentSymbolParams) -> list[lsp.DocumentSymbol]:
    file = ls.file(params.text_document.uri)
    analysis, lines = ls.files.analysis(file), ls.lines(file)

    def convert(symbol: outline.Symbol) -> lsp.DocumentSymbol:
        ranges = lines.range(symbol.span), lines.range(symbol.name_span)
        children = [*map(convert, symbol.children)]
        return lsp.DocumentSymbol(symbol.name, _symbol_kind(symbol), *ranges, children=children)

    return [*map(convert, outline.symbols(analysis.module.syntax))] if analysis else []


@_feature(lsp.WORKSPACE_SYMBOL)
def _search(ls: AgencyServer, params: lsp.WorkspaceSymbolParams) -> list[lsp.SymbolInformation]:
    found, query = [], params.query.casefold()
    for file in ls.files.files():
        if query in (text := ls.text(file)).casefold():
            lines = ls.lines(file)
            for each in outline.symbols(parse(file.name, text, focus=1)[0]):
                if query in each.name.casefold():
                    place = lsp.Location(ls.uri(file), lines.range(each.name_span))
                    found.append(lsp.SymbolInformation(place, each.name, _symbol_kind(each)))
    return found


def _symbol_kind(symbol: outline.Symbol) -> lsp.SymbolKind:
    return lsp.SymbolKind["Interface" if symbol.kind == "type" else symbol.kind.title()]


@_feature(
    lsp.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL,
    lsp.SemanticTokensLegend(outline.TOKEN_TYPES, outline.TOKEN_MODIFIERS),
)
def _tokens(ls: AgencyServer, params: lsp.SemanticTokensParams) -> lsp.SemanticTokens:
    file = ls.file(params.text_document.uri)
    analysis, lines = ls.files.analysis(file), ls.lines(file)
    data: list[int] = []
    last = lsp.Position(0, 0)
    for span, type, modifiers in outline.semantic_tokens(analysis) if analysis else ():
        start, end = lines.position(*span[:2]), lines.position(*span[2:])
        data += (
            start.line - last.line,
            start.character - (last.character if start.line == last.line else 0),
            end.character - start.character,
            outline.TOKEN_TYPES.index(type),
            sum(is_set << bit for bit, is_set in enumerate(modifiers)),
        )
        last = start
    return lsp.SemanticTokens(data)


def serve() -> None:
    # The first misspelt name would otherwise wait for the library, which is searched for a hint.
    for name in r.std_module_names():
        with suppress(ImportError):
            r.std_module(name)
    gc.freeze()
    output, sys.stdout = sys.stdout.buffer, sys.stderr
    server = AgencyServer()
    for method, options, handler in _FEATURES:
        server.feature(method, options)(handler)
    server.start_io(stdout=output)
