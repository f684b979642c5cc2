from typing import Annotated

from typer import Option


def lsp(
    stdio: Annotated[bool, Option("--stdio", help="The only way that there is; some editors say it.")] = False,
) -> None:
    """Serve an editor with errors, completion and more, by the Language Server Protocol."""
    from tutti.editing.server import server

    server.start_io()
