"""The command line. Commands import the numerical libraries only once they run, so help is instant."""

import errno
import gc
import shlex
import sys
from collections.abc import Callable, Sequence

from cyclopts import App, CycloptsError, Parameter

from pairmark._version import __version__
from pairmark.cli import baseline, discover, examples, inspect, predict, sweep
from pairmark.cli.terminal import Terminal, complain
from pairmark.errors import InputError

USER_ERROR, INTERRUPTED = 2, 130


def _app() -> App:
    app = App(
        name="pairmark",
        help="Find “A is higher than B” rules beyond the covariates, and test panels against random features.",
        version=__version__,
        default_parameter=Parameter(consume_multiple=True, negative_iterable=(), negative_none=()),
        result_action="return_value",
        suppress_keyboard_interrupt=False,
    )
    commands: tuple[Callable[..., None], ...] = (
        examples.demo,
        inspect.inspect,
        discover.discover,
        predict.predict,
        baseline.baseline,
        sweep.sweep,
        sweep.assemble,
        examples.reproduce,
    )
    for place, command in enumerate(commands):
        app.command(command, sort_key=place)
    return app


def run(arguments: Sequence[str]) -> int:
    """Run one command, and return its exit status."""
    try:
        command, bound, unparsed = _app().parse_args(list(arguments), exit_on_error=False, print_error=False)
        with Terminal(shlex.join(["pairmark", *arguments])) as terminal:
            command(*bound.args, **bound.kwargs, **dict.fromkeys(unparsed, terminal))
    except (InputError, CycloptsError) as error:
        return complain(str(error), USER_ERROR)
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        remedy = " Free some disk space and run the same command again: finished work is kept." * full
        return complain(
            f"{error.filename or 'A file'} could not be used: {error.strerror or error}.{remedy}", USER_ERROR
        )
    except MemoryError:
        return complain("The machine ran out of memory. Use fewer --jobs or features, or a larger machine.", USER_ERROR)
    except KeyboardInterrupt:
        return complain("Interrupted. Earlier results are untouched.", INTERRUPTED)
    return 0


def main() -> None:
    # Imports and figures make millions of long-lived objects, which the default collector keeps rescanning.
    gc.set_threshold(200_000, 50, 50)
    status = run(sys.argv[1:])
    gc.freeze()
    sys.exit(status)
