"""From a learner's name or object to the learner."""

from typing import Any

from pairmark.errors import InputError, import_extra
from pairmark.learners.boosting import Boosting
from pairmark.learners.methods import Classifier, Flaml, Forest, LassoMethod
from pairmark.learners.one_by_one import OneByOne
from pairmark.learners.pair_votes import PairVotes
from pairmark.learners.protocol import Learner
from pairmark.learners.regression import PenalisedRegression
from pairmark.learners.ridge import Ridge
from pairmark.settings import require_choice

METHODS: dict[str, Any] = {
    "lasso": LassoMethod,
    "forest": Forest,
    "boosting": Boosting,
    "ktsp": PairVotes,
    "flaml": Flaml,
}
LEARNERS = ("linear", "logistic", *METHODS)


def choose_learner(learner: Any, is_survival: bool, seed: int) -> Learner:
    """Resolve a name, a configured method or a scikit-learn classifier, checking that it can run."""
    if isinstance(learner, str):
        if require_choice("The learner", learner, LEARNERS) not in METHODS:
            return Ridge() if learner == "linear" and not is_survival else PenalisedRegression(learner)
        learner = METHODS[learner]()
    elif not isinstance(learner, tuple(METHODS.values())):
        if not (hasattr(learner, "fit") and hasattr(learner, "get_params")):
            raise InputError(f"The learner must be a name or a scikit-learn classifier, not {learner!r}.")
        learner = Classifier(learner)
    if is_survival and not isinstance(learner, PairVotes):
        raise InputError(f"The learner {learner.name!r} cannot model survival. Use linear (ridge Cox) or ktsp.")
    if isinstance(learner, Boosting | Flaml):
        module = "lightgbm" if isinstance(learner, Boosting) else "flaml.automl.automl"
        import_extra(module, learner.name, f"The {learner.name} learner")
    return OneByOne(learner, seed)


def describe_learner(learner: Learner) -> str:
    """The learner with its settings, in the same words in every process."""
    if not isinstance(learner, OneByOne):
        return learner.name
    if isinstance(learner.method, Classifier):
        return " ".join(learner.method.estimator.__repr__(N_CHAR_MAX=10**6).split())
    settings = ", ".join(f"{name}={value!r}" for name, value in vars(learner.method).items())
    return f"{learner.name}({settings})" if settings else learner.name
