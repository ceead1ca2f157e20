"""A parameter called `transform` that scikit-learn does not mistake for the method."""

import inspect

from pairmark.specs.parts import Transform


class TransformSetting:
    """Keeps the `transform` parameter under another attribute, for `get_params` and `set_params` to find."""

    _transform: Transform

    def __setattr__(self, name: str, value: object) -> None:
        super().__setattr__("_transform" if name == "transform" else name, value)

    def get_params(self, deep: bool = True) -> dict[str, object]:
        """The constructor's parameters and their values."""
        names = sorted(inspect.signature(type(self)).parameters)
        return {name: getattr(self, "_transform" if name == "transform" else name) for name in names}
