"""`agencyc lsp`."""

from importlib.util import find_spec

import click

from agencyc.errors import ProjectError


@click.command()
@click.option("--stdio", is_flag=True, expose_value=False, help="The only way, as editors expect.")
def lsp() -> None:
    """Serve an editor over standard input and output."""
    if find_spec("pygls") is None:
        raise ProjectError("the language server needs an extra: pip install 'agencyc[lsp]'")
    from agencyc.lsp.handlers import serve

    serve()
