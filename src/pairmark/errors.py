"""The errors a user can act on. The command line shows them without a traceback and exits with 2."""

import importlib
from types import ModuleType


class InputError(ValueError):
    """The data, a file or a setting cannot be used. The message names the cause and the remedy."""


class MissingExtraError(InputError, ImportError):
    """An optional dependency is not installed."""


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"{purpose} needs {module}, which could not be imported ({error}). "
            f'Install it from the pairmark folder with: pip install ".[{extra}]"'
        ) from error
