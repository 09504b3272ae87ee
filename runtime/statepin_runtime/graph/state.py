"""The base class of every graph's state."""

from collections.abc import Mapping
from typing import Any, ClassVar, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from .errors import StateValidationError


class State(BaseModel):
    """A frozen record of typed fields. A field names its reducer in `Annotated`."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    schema_version: ClassVar[str] = ""

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        super().__pydantic_init_subclass__(**kwargs)
        if "schema_version" in cls.model_fields:
            raise TypeError(
                f"{cls.__name__}.schema_version is a field, so no checkpoint would carry it; "
                'write `schema_version = "..."` with no annotation, or annotate it ClassVar[str]'
            )
        if not isinstance(cls.schema_version, str):
            raise TypeError(f"{cls.__name__}.schema_version must be a string, got {cls.schema_version!r}")


StateT = TypeVar("StateT", bound=State)


def validated(cls: type[StateT], values: Mapping[str, Any], what: str) -> StateT:
    try:
        return cls.model_validate(values, by_name=True)
    except ValidationError as error:
        fields = sorted({str(problem["loc"][0]) for problem in error.errors() if problem["loc"]})
        message = f"{what} is not a valid {cls.__name__}: {describe_problems(error)}"
        raise StateValidationError(message, fields, error) from error


def describe_problems(error: Exception) -> str:
    if not isinstance(error, ValidationError):
        return repr(error)
    return "; ".join(f"{'.'.join(map(str, p['loc'])) or error.title}: {p['msg']}" for p in error.errors())
