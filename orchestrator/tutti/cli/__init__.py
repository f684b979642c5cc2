"""The `tutti` command. A subcommand's module parses its options, and calls a function that lives with its subject.

It imports that function as it runs, so that the other subcommands start quickly.
"""

import io
import sys
from contextlib import suppress
from typing import Annotated

import typer

import tutti
from tutti.cli import (
    analyze,
    check,
    compare,
    demo,
    design,
    explore,
    explorer,
    fit,
    generate,
    import_,
    init,
    judge,
    learn,
    lsp,
    record,
    replay,
    report,
    resume,
    run,
    schema,
    shrink,
    simulate,
)
from tutti.errors import BadInput, Exit, Failed, Interrupted, NoVerdict, unforeseen

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (
    demo.demo,
    init.init,
    record.record,
    learn.learn,
    check.check,
    generate.generate,
    analyze.analyze,
    import_.import_,
    run.run,
    resume.resume,
    report.report,
    compare.compare,
    judge.judge,
    replay.replay,
    shrink.shrink,
    simulate.simulate,
    fit.fit,
    design.design,
    explore.explore,
    lsp.lsp,
    schema.schema,
):
    app.command(command.__name__.rstrip("_"))(command)
app.add_typer(explorer.explorer, name="explorer")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"tutti {tutti.__version__}")
        raise typer.Exit


@app.callback()
def _tutti(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """Tests a multimodal application with thousands of simulated users, from one TTT model."""


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # models and JSON are UTF-8, whatever the locale
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        app(prog_name="tutti")
    except SystemExit as error:  # Click and Rich exit with 1 for these, which would read as a failed application
        if isinstance(error.__context__, BrokenPipeError):
            sys.exit(Exit.NO_READER)
        if isinstance(error.__context__, typer.Abort):
            sys.exit(Exit.INTERRUPTED)
        raise
    except Interrupted:
        sys.exit(Exit.INTERRUPTED)
    except Exception as error:
        sys.exit(_explain(error))


def _explain(error: Exception) -> Exit:
    from tutti.language.source import printable

    if isinstance(error, BadInput):
        text, status = str(error), Exit.BAD_INPUT
    else:
        from tutti.results.wording import sentence

        text = sentence(str(error if isinstance(error, Failed | NoVerdict) else unforeseen(error)))
        status = Exit.FAILED if isinstance(error, Failed) else Exit.NO_VERDICT
    with suppress(OSError):
        print(*map(printable, text.split("\n")), sep="\n", file=sys.stderr)
    return status
