"""A real value of each shape, with its annotation."""

import collections
import dataclasses
import enum
import threading
import uuid
from collections.abc import Callable, Generator
from typing import Generic, TypeVar

import numpy as np
from langchain_core.language_models import BaseChatModel, FakeListChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.rate_limiters import InMemoryRateLimiter
from pydantic import BaseModel, Field, HttpUrl, RootModel, SecretStr

from statepin.model.saving import Shape

T = TypeVar("T")


class Tally:
    def __eq__(self, other):
        return type(other) is Tally


class Timeout(Exception):
    def __eq__(self, other):
        return type(other) is Timeout


class Lamp:
    class Colour(enum.Enum):
        RED = 1


class Page(BaseModel, Generic[T]):
    rows: list[T]


class Ids(RootModel[list[int]]):
    pass


class Query(BaseModel):
    size: int = Field(1, alias="pageSize")


@dataclasses.dataclass
class Job:
    tries: int = dataclasses.field(init=False, default=0)


@dataclasses.dataclass
class Parcel:
    grams: int


class Corner(enum.Enum):
    TOP = (0, 1)


class Bag(dict):
    pass


class Name(str):
    pass


def samples():
    """Pydantic registers a parametrised model that is made at the top of a module, so this is a function."""

    class Local(BaseModel):
        size: int = 1

    job = Job()
    job.tries = 5
    return {
        Shape.OBJECT: (Tally, Tally()),
        Shape.RESOURCE: (threading.Event, threading.Event()),
        Shape.CALLABLE: (Callable, len),
        Shape.ITERATOR: (Generator[int, None, None], (each for each in [1])),
        Shape.CHAT_MODEL: (
            BaseChatModel,
            FakeListChatModel(responses=[], rate_limiter=InMemoryRateLimiter()),
        ),
        Shape.EXCEPTION: (Timeout, Timeout()),
        Shape.NESTED_CLASS: (Lamp.Colour, Lamp.Colour.RED),
        Shape.LOCAL_CLASS: (Local, Local()),
        Shape.PARAMETRISED_MODEL: (Page[int], Page[int](rows=[1])),
        Shape.ROOT_MODEL: (Ids, Ids([1])),
        Shape.ALIASED_MODEL: (Query, Query(pageSize=5)),
        Shape.PARTIAL_DATACLASS: (Job, job),
        Shape.TUPLE_ENUM: (Corner, Corner.TOP),
        Shape.SET_OF_TUPLES: (set[tuple[int, int]], {(0, 1)}),
        Shape.TUPLE_KEYS: (dict[tuple[int, int], int], {(0, 1): 2}),
        Shape.RICH_KEYS: (dict[uuid.UUID, int], {uuid.UUID(int=1): 2}),
        Shape.STANDARD_DICT: (collections.Counter[str], collections.Counter("a")),
        Shape.COLLECTION_SUBCLASS: (Bag, Bag(a=1)),
        Shape.SCALAR_SUBCLASS: (Name, Name("a")),
        Shape.TEXTUAL_VALUE: (HttpUrl, HttpUrl("https://example.com")),
        Shape.MESSAGE_BASE: (BaseMessage, AIMessage("a")),
        Shape.BYTES: (bytes, b"\xff"),
        Shape.ARRAY: (np.ndarray, np.zeros(1)),
        Shape.UNLISTED_CLASS: (Parcel, Parcel(1)),
        Shape.SECRET: (SecretStr, SecretStr("a")),
    }
