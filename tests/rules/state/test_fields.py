"""ignored-default and aliased-field."""

from pydantic import ValidationError

from tests.rules.state.spellings import assert_faulty, assert_sound, each, program


def starting(schema, value, request="{}"):
    read = "state.size" if "BaseModel" in schema or "dataclass" in schema else 'state["size"]'
    return program(
        schema,
        f"""
        seen = []
        def node(state):
            seen.append({read})
        StateGraph(Job).add_node(node).add_edge(START, "node").compile().invoke({request})
        assert seen == [{value}]
        """,
    )


@each(
    "class Job(TypedDict):\n    size: int = 5",
    "class Job(MessagesState):\n    size: int = 5",
    "class Job(TypedDict):\n    size: int = Field(default=5)",
    "class Job(TypedDict):\n    size: int = field(default_factory=lambda: 5)",
    "class Job(TypedDict):\n    size: Annotated[int | None, operator.add] = 5",
    "class Base(TypedDict):\n    size: int = 5\nclass Job(Base):\n    name: str",
)
def test_a_default_that_leaves_its_key_absent(spelling):
    assert_faulty(starting(spelling, 5), "ignored-default", KeyError)


@each(
    "class Job(TypedDict):\n    size: Annotated[int, operator.add] = 5",
    "class Job(BaseModel):\n    size: Annotated[int, operator.add] = 5",
    "FIVE = 5\nclass Job(BaseModel):\n    size: Annotated[int, lambda old, new: new] = Field(FIVE)",
    "class Job(BaseModel):\n    size: Annotated[int, Field(default=5), operator.add]",
    "@dataclass\nclass Job:\n    size: Annotated[int, operator.add] = field(default=5)",
)
def test_a_default_that_never_applies(spelling):
    assert_faulty(starting(spelling, 5), "ignored-default")


@each("['a']", "Field(default_factory=lambda: ['a'])")
def test_a_list_that_starts_empty(spelling):
    schema = f"class Job(BaseModel):\n    size: Annotated[list[str], operator.add] = {spelling}"
    assert_faulty(starting(schema, ["a"]), "ignored-default")


@each(
    "class Job(BaseModel):\n    size: int = 5",
    "@dataclass\nclass Job:\n    size: int = 5",
    "class Job(BaseModel):\n    size: Annotated[int | None, lambda old, new: new] = 5",
)
def test_a_default_that_applies(spelling):
    assert_sound(starting(spelling, 5))


@each(
    "class Job(TypedDict):\n    size: Annotated[list, operator.add] = []",
    "class Job(TypedDict):\n"
    "    size: Annotated[Sequence[AnyMessage], add_messages] = field(default_factory=list)",
    "class Job(BaseModel):\n    size: Annotated[list, operator.add] = Field(default_factory=list)",
    "class Job(BaseModel):\n    size: Annotated[typing.List[str], operator.add] = Field(default=[])",
    "@dataclass\nclass Job:\n    size: Annotated[list, operator.add] = field(default_factory=lambda: [])",
)
def test_the_field_starts_that_way_anyway(spelling):
    assert_sound(starting(spelling, []))


def test_a_description_is_no_default():
    source = starting("class Job(TypedDict):\n    size: int = Field(description='How large')", 5)
    assert_faulty(source, "unset-key", KeyError)


def test_an_instance_carries_its_defaults_in():
    assert_sound(starting("class Job(BaseModel):\n    size: Annotated[int, operator.add] = 5", 5, "Job()"))


def aliased(body, bases="BaseModel"):
    imports = "from pydantic import AliasChoices\nfrom pydantic.alias_generators import to_camel, to_pascal\n"
    return starting(f"{imports}class Job({bases}):\n    {body}", 5, "{'size': 5}")


@each(
    "size: int = Field(1, alias='Size')",
    "size: int = Field(1, validation_alias='Size')",
    "size: int = Field(1, validation_alias=AliasChoices('Size', 'n'))",
    "size: Annotated[int, Field(alias='Size')] = 1",
    "model_config = ConfigDict(alias_generator=to_pascal)\n    size: int = 1",
)
def test_an_alias_hides_the_value(spelling):
    assert_faulty(aliased(spelling), "aliased-field")


def test_an_alias_with_no_default():
    assert_faulty(aliased("size: int = Field(alias='Size')"), "aliased-field", ValidationError)


def test_a_generator_that_changes_some_names():
    source = aliased("model_config = ConfigDict(alias_generator=to_camel)\n    size: int = 1")
    assert_sound(source)
    assert_faulty(source.replace("size", "page_size"), "aliased-field")


@each(
    "size: int = Field(1, serialization_alias='Size')",
    "size: int = Field(1, alias='size')",
    "size: int = Field(1, validation_alias=AliasChoices('Size', 'size'))",
    "model_config = ConfigDict(validate_by_name=True)\n    size: int = Field(1, alias='Size')",
    "model_config = {'populate_by_name': True}\n    size: int = Field(1, alias='Size')",
    "class Config:\n        populate_by_name = True\n    size: int = Field(1, alias='Size')",
)
def test_the_name_is_accepted(spelling):
    assert_sound(aliased(spelling))
