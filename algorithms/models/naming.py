"""Which models a curve really uses, with one spelling for each.

Beside `grid.model`, three parameters of learners set a model: `ridge`, `intercept` and the `model`
of `skactiveml`. Curves are compared only if their models agree, however those were set.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from algorithms.errors import BadParameter, Unsupported, is_number, number
from algorithms.simulation.law import Law
from algorithms.spec import STANDARD_MODEL, Chosen, CurveSpec, spelled

BUILT_IN = {
    "LogisticRegression": "logistic",
    "SVC": "svm",
    "RandomForestClassifier": "forest",
    "GradientBoostingClassifier": "boosting",
    "KNeighborsClassifier": "knn",
}
_WITH_OWN_KEYS = ("passive", "margin", "min_capacity", "skactiveml")
_OTHERS = ("entropy", "least_confident", "coreset")


@dataclass(frozen=True)
class Named(Chosen):
    """A model, with the keywords in which it differs from the task's default.

    >>> str(Named("svm", parameters={"C": 3}))
    'svm(C=3)'
    """

    @property
    def keywords(self) -> Mapping[str, Any]:
        return self.parameters

    @property
    def is_logistic(self) -> bool:
        """Whether it is the built-in one, and no user's model of that name."""
        return (self.name, self.version) == (STANDARD_MODEL.name, STANDARD_MODEL.version)

    def __str__(self) -> str:
        values = ", ".join(f"{name}={spelled(value)}" for name, value in self.keywords.items())
        _, own, digest = self.version.partition("+")  # two models of a user may share a name
        return self.name + (f"({values})" if values else "") + (f" [{digest[:6]}]" if own else "")


def models_of(spec: CurveSpec, takes_model: bool = False) -> tuple[Named, Named] | None:
    """The model that picks and the one that is scored; None if the learner takes no model.

    A stored curve does not name the standard model, so of a user's learner only its facts can tell
    that it `takes_model`.
    """
    name, task = spec.learner.name, spec.task
    on_pool = task.name in ("pool", "table")
    own_keys = on_pool and name in _WITH_OWN_KEYS and "+" not in spec.learner.version
    if not (
        takes_model or own_keys or (on_pool and name in _OTHERS) or spec.model or spec.final_model
    ):
        return None
    intercept = task.name != "pool" or spec.d == 1 or bool(task.parameters.get("bias"))
    return resolved(
        spec.model, spec.final_model, spec.learner.parameters if own_keys else {}, intercept
    )


def resolved(
    model: Chosen | None, final: Chosen | None, parameters: Mapping[str, Any], intercept: bool
) -> tuple[Named, Named]:
    """Fold a learner's `parameters` into the grid's models. `intercept` is the task's default."""
    model = model or STANDARD_MODEL
    picks, scored = (
        Named(one.name, version=one.version, parameters=one.parameters)
        for one in (model, final or model)
    )
    if name := parameters.get("model"):
        chosen = _of_skactiveml(picks, name)
        picks, scored = chosen, chosen if scored == picks else scored
    keywords = logistic_keywords(parameters)
    if keywords and not (picks.is_logistic or scored.is_logistic):
        raise Unsupported("`ridge` and `intercept` belong to the model logistic")
    return _with(picks, keywords, intercept), _with(scored, keywords, intercept)


def _of_skactiveml(model: Named, name: str) -> Named:
    """Its default leaves the choice to the grid, but has an intercept, as scikit-learn's does."""
    if name == "LogisticRegression":
        own = {"fit_intercept": True} if model.is_logistic else {}
        return replace(model, parameters={**own, **model.parameters})
    if BUILT_IN.get(name, name) == model.name:
        return model
    if not model.is_logistic or model.keywords:
        raise Unsupported("algorithm.skactiveml.model and grid.model differ: set only grid.model")
    return Named(BUILT_IN.get(name, name))


def logistic_keywords(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """scikit-learn's spelling of a learner's `ridge` and `intercept`."""
    keywords: dict[str, Any] = {}
    ridge, intercept = parameters.get("ridge"), parameters.get("intercept")
    if Law.parse(str(ridge)):
        keywords["C"] = f"1/({ridge})"
    elif ridge is not None:
        ridge = number("ridge", ridge, "from 1e-6 to 1e6", lambda ridge: 1e-6 <= ridge <= 1e6)
        if ridge != 1:
            keywords["C"] = round(1 / ridge) if (1 / ridge).is_integer() else 1 / ridge
    if not isinstance(intercept, bool | None):
        raise BadParameter("intercept", intercept, "true, false or null")
    return keywords | ({} if intercept is None else {"fit_intercept": intercept})


def _with(model: Named, keywords: Mapping[str, Any], intercept: bool) -> Named:
    if not model.is_logistic:
        return model
    if any(model.keywords.get(name, value) != value for name, value in keywords.items()):
        raise Unsupported("`ridge` or `intercept` contradicts model.logistic: set only the latter")
    defaults = {"C": 1, "fit_intercept": intercept}.items()
    merged = sorted({**model.keywords, **keywords}.items())
    return replace(model, parameters=dict(item for item in merged if item not in defaults))


def fast_logistic(model: Named, intercept: bool) -> tuple[float, bool] | None:
    """The ridge, and whether there is an intercept, if our own fit covers this model."""
    keywords = {"C": 1, "fit_intercept": intercept, **model.keywords}
    strength, intercept = keywords.pop("C"), keywords.pop("fit_intercept")
    usual = is_number(strength) and 1e-6 <= strength <= 1e6 and isinstance(intercept, bool)
    return (1 / strength, intercept) if model.is_logistic and usual and not keywords else None
