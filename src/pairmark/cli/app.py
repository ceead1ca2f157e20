"""Turning requests' options into commands, and errors into messages. Help needs no numerical library."""

import errno
import inspect
import shlex
from collections.abc import Callable, Sequence
from dataclasses import MISSING
from typing import Annotated, Any, get_args, get_origin

from cyclopts import App, CycloptsError, Group, Parameter

from pairmark._version import __version__
from pairmark.cli.commands import COMMANDS, Command
from pairmark.cli.interrupts import INTERRUPTED, MESSAGE
from pairmark.cli.terminal import Terminal, complain
from pairmark.errors import InputError
from pairmark.specs.option import SpecField, fields_of
from pairmark.specs.requests import ForceSpec

USER_ERROR = 2

_HEADINGS = ("Analysis", "Panel", "Outcome", "Covariates", "Design", "Rule", "Clinical use", "Reading", "Running")
_GROUPS = {heading: Group(heading, sort_key=place) for place, heading in enumerate(_HEADINGS)}


def _parameter(field: SpecField, is_positional: bool) -> inspect.Parameter:
    hint: Any = field.option.typed or field.hint
    if get_origin(hint) is Sequence:
        hint = list[get_args(hint)[0]]  # type: ignore[misc]
    default = field.default
    if default is MISSING:
        default = inspect.Parameter.empty
    elif default is None or get_origin(hint) is list:
        hint, default = hint | None, None
    if is_positional:
        return inspect.Parameter(
            field.name, inspect.Parameter.POSITIONAL_ONLY, annotation=Annotated[hint, Parameter(help=field.option.help)]
        )
    negative = None if default is True or field.option.negatable else ()
    typed = Parameter(
        field.option.flag or None, help=field.option.help, group=_GROUPS[field.heading], negative=negative
    )
    return inspect.Parameter(
        field.name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[hint, typed]
    )


def _as_function(command: Command, terminal: Terminal, may_fork: bool) -> Callable[..., None]:
    """A function whose signature has the request's options, which is how cyclopts takes them."""
    fields = {field.name: field for field in fields_of(command.request) if field.option.flag is not None}

    def function(*arguments: object, **options: object) -> None:
        for name, value in options.items():
            if parse := fields[name].option.parse:
                options[name] = parse(value)
        options |= zip(command.arguments, arguments)
        if issubclass(command.request, ForceSpec):
            options |= {"progress": terminal.progress, "command": terminal.command, "may_fork": may_fork}
        command.show(command.request.of(options, command.show.__name__), terminal)

    flagged = sorted(
        (name for name in fields if name not in command.arguments), key=lambda name: fields[name].default is not MISSING
    )
    parameters = [_parameter(fields[name], name in command.arguments) for name in (*command.arguments, *flagged)]
    vars(function)["__signature__"] = inspect.Signature(parameters)
    function.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return function


def _app(terminal: Terminal, arguments: Sequence[str], may_fork: bool) -> App:
    app = App(
        name="pairmark",
        help="Find “A is higher than B” rules beyond the covariates, and test panels against random features.",
        version=__version__,
        default_parameter=Parameter(consume_multiple=True, negative_iterable=(), negative_none=()),
        result_action="return_value",
        suppress_keyboard_interrupt=False,
    )
    for place, command in enumerate(COMMANDS):
        name = command.show.__name__
        # The list of commands needs only their names and summaries.
        function = _as_function(command, terminal, may_fork) if name in arguments else lambda: None
        app.command(function, name=name, help=command.request.__doc__, sort_key=place)
    return app


def run_command(arguments: Sequence[str], may_fork: bool) -> int:
    try:
        with Terminal(shlex.join(["pairmark", *arguments])) as terminal:
            _app(terminal, arguments, may_fork)(list(arguments), exit_on_error=False, print_error=False)
    except (InputError, CycloptsError) as error:
        return complain(str(error), USER_ERROR)
    except OSError as error:
        remedy = ""
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            remedy = " Free some disk space and run the same command again: finished work is kept."
        return complain(
            f"{error.filename or 'A file'} could not be used: {error.strerror or error}.{remedy}", USER_ERROR
        )
    except MemoryError:
        return complain("The machine ran out of memory. Use fewer --jobs or features, or a larger machine.", USER_ERROR)
    except KeyboardInterrupt:
        return complain(MESSAGE, INTERRUPTED)
    return 0
