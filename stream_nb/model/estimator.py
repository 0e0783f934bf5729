"""A classifier's settings, behind the protocols by which scikit-learn and river handle a model."""

import copy
from abc import abstractmethod
from typing import Any, Generic, Self, TypeVar

from river import base

from stream_nb.model.choices import SETTING_NAMES, Choices
from stream_nb.model.settings import ModelSettings

_Value = TypeVar("_Value")


class _Setting(Generic[_Value]):
    """Reads the value in force. Assigning to it is `set_params`."""

    def __set_name__(self, _: type, name: str) -> None:
        self._name = name

    def __get__(self, model: "Estimator | None", _: type) -> _Value:
        value: Any = self if model is None else getattr(model.settings, self._name)
        return value  # type: ignore[no-any-return]

    def __set__(self, model: "Estimator", value: Any) -> None:
        model.set_params(**{self._name: value})


class Estimator(base.Classifier):
    """river recognises a classifier by this base. scikit-learn needs none, and so stays optional."""

    scoring = _Setting[str]()
    alpha = _Setting[float]()
    priors = _Setting[str | dict[str, float]]()
    unseen = _Setting[str]()
    binary = _Setting[bool]()
    min_df = _Setting[int | float]()
    max_df = _Setting[int | float]()
    max_features = _Setting[int | None]()
    thresholds = _Setting[dict[str, float] | None]()
    features = _Setting[str]()
    half_life = _Setting[int | None]()
    feature_cap = _Setting[int | None]()
    sample_size = _Setting[int]()
    ngram_range = _Setting[tuple[int, int]]()
    stop_words = _Setting[tuple[str, ...] | None]()

    _choices: Choices

    @property
    @abstractmethod
    def settings(self) -> ModelSettings: ...

    @abstractmethod
    def _choose(self, choices: Choices) -> None: ...

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The settings as they were given, with None for a default."""
        return {name: self._choices.get(name) for name in SETTING_NAMES}

    def set_params(self, **settings: Any) -> Self:
        """Read the same counts another way. Settings that are fixed can change only while it is empty."""
        self._choose({**self._choices, **settings})
        return self

    def clone(self, new_params: dict[str, Any] | None = None, include_attributes: bool = False) -> Self:
        """An empty model with these settings or, with `include_attributes`, a copy."""
        twin = copy.deepcopy(self) if include_attributes else type(self)(**self._choices)
        return twin.set_params(**new_params or {})

    def __repr__(self) -> str:
        given = {name: value for name, value in self._choices.items() if value is not None}
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in given.items())})"

    __str__ = __repr__

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        return Tags(
            estimator_type="classifier",
            target_tags=TargetTags(required=True),
            classifier_tags=ClassifierTags(),
            input_tags=InputTags(one_d_array=True, two_d_array=False, string=True),
        )

    @property
    def _multiclass(self) -> bool:
        return True

    def _more_tags(self) -> set[str]:
        return {base.tags.TEXT_INPUT}
