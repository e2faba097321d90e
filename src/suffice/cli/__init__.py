"""The `suffice` command. Each module of `commands` lists what it adds in `COMMANDS`."""

import gc
import importlib
import io
import os
import pkgutil
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from suffice.cli import commands, options
from suffice.errors import SufficeError


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Left alone, an option's second value would silently replace its first."""
        given = Counter(self.make_parser(ctx).parse_args(args=list(args))[2])
        for option, times in given.items():
            if times > 1 and not getattr(option, "is_flag", False):
                joined = " Join the values with commas." * ("," in (option.metavar or ""))
                raise SufficeError(f"{option.opts[-1]} can be given only once.{joined}")
        return super().parse_args(ctx, args)


def _version(asked: bool) -> None:
    if asked:
        print(f"suffice {importlib.import_module('suffice').__version__}")
        raise typer.Exit


def _start(
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Show the version.")] = False,
) -> None:
    """The options that come before a command. Their callbacks do the work."""


def build(asked: Sequence[str] = ()) -> typer.Typer:
    """With every command, unless the arguments begin with one, which saves building the others."""
    app = typer.Typer(
        help="Provably correct explanations of a classifier's decisions.",
        callback=_start,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    found: dict[str, Callable[..., None]] = {}
    for module in pkgutil.iter_modules(commands.__path__):
        found |= importlib.import_module(f"{commands.__name__}.{module.name}").COMMANDS
    for name in sorted(found.keys() & asked[:1] or found, key=lambda name: (not name.startswith("why"), name)):
        app.command(name, cls=_Command)(options.spelt_out(found[name]))
    return app


def main(arguments: Sequence[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # whatever the locale, as on Windows with output to a file
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        try:
            build(sys.argv[1:] if arguments is None else arguments)(args=arguments, prog_name="suffice")
        finally:
            if arguments is not None:  # the caller's process goes on
                gc.unfreeze()
            sys.stdout.flush()
    except SufficeError as error:
        print(f"suffice: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python would try it again at its exit
        if isinstance(error, BrokenPipeError):  # the reader, such as `head`, has had enough
            sys.exit(1)
        print(f"suffice: Cannot write {error.filename or 'the output'}: {error.strerror or error}.", file=sys.stderr)
        sys.exit(2)
