"""Taking a Python object apart into fields, and making it again from them.

Making one runs no validator and no `__init__`: its fields have been through those already.
"""

import collections
import dataclasses
from collections.abc import Collection
from typing import Any

from .classes import per_class
from .errors import Unsaved

Fields = dict[Any, Any]


class Form:
    """One sort of class. Among its fields, those that start with `_` are for its own use."""

    name: str
    is_live = False
    """Whether an object stands for something outside, and so is changed in place, never copied."""

    def fits(self, kind: type) -> bool:
        raise NotImplementedError

    def read(self, value: Any) -> Fields:
        raise NotImplementedError

    def links(self, value: Any) -> Fields:
        """The related objects that it has loaded. They often lead back to it."""
        return {}

    def build(self, kind: Any, fields: Fields) -> Any:
        raise NotImplementedError

    def accept(self, value: Any, changes: Fields) -> Any:
        """Give `value`, which has or is to get `changes`, as its class would have it."""
        return value

    def check(self, name: str, notes: Fields) -> None:
        """Raise `Unsaved` if `build` could not make the like of the object that was read."""


class _Model(Form):
    name = "model"

    def fits(self, kind: type) -> bool:
        return hasattr(kind, "__pydantic_fields__") and hasattr(kind, "model_construct")

    def read(self, value: Any) -> Fields:
        known = type(value).__pydantic_fields__
        fields = {name: item for name, item in value.__dict__.items() if name in known}
        fields |= value.__pydantic_extra__ or {}
        if unset := [name for name in fields if name not in value.__pydantic_fields_set__]:
            fields["__unset__"] = unset
        return fields | (value.__pydantic_private__ or {})

    def build(self, kind: Any, fields: Fields) -> Any:
        value, unset = kind.__new__(kind), fields.pop("__unset__", ())
        given = {name for name in fields if not name.startswith("_")}.difference(unset)
        own: Fields = {}
        for name, info in kind.__pydantic_fields__.items():
            if name in fields:
                own[name] = fields.pop(name)
            elif not info.is_required():  # The class has gained it since.
                own[name] = info.get_default(call_default_factory=True, validated_data=own)
        private = {name: fields.pop(name) for name in list(fields) if name.startswith("_")}
        object.__setattr__(value, "__dict__", own)
        object.__setattr__(value, "__pydantic_fields_set__", given)
        if not kind.__pydantic_root_model__:
            keeps_extras = kind.model_config.get("extra") == "allow"
            object.__setattr__(value, "__pydantic_extra__", fields if keeps_extras else None)
        if private or not kind.__pydantic_root_model__:
            has_private = private or kind.__pydantic_post_init__
            object.__setattr__(value, "__pydantic_private__", private if has_private else None)
        return value

    def accept(self, value: Any, changes: Fields) -> Any:
        return _validated(value, changes, type(value).model_config.get("frozen"))


class _Dataclass(Form):
    name = "dataclass"

    def fits(self, kind: type) -> bool:
        return dataclasses.is_dataclass(kind)

    def read(self, value: Any) -> Fields:
        names = [each.name for each in dataclasses.fields(value)]
        fields = {name: getattr(value, name) for name in names if hasattr(value, name)}
        others = getattr(value, "__dict__", {}).items()
        return fields | {name: item for name, item in others if not name.startswith("__")}

    def build(self, kind: Any, fields: Fields) -> Any:
        value = object.__new__(kind)
        for each in dataclasses.fields(kind):
            if each.name in fields:
                object.__setattr__(value, each.name, fields.pop(each.name))
            elif each.default_factory is not dataclasses.MISSING:
                object.__setattr__(value, each.name, each.default_factory())
            elif each.default is not dataclasses.MISSING:
                object.__setattr__(value, each.name, each.default)
        getattr(value, "__dict__", {}).update(fields)
        return value

    def accept(self, value: Any, changes: Fields) -> Any:
        if not hasattr(value, "__pydantic_validator__"):
            return value
        return _validated(value, changes, value.__dataclass_params__.frozen)


def _validated(value: Any, changes: Fields, is_frozen: object) -> Any:
    """Only what has changed is validated, unless the class refuses assignments."""
    kind = type(value)
    validator, known = kind.__pydantic_validator__, kind.__pydantic_fields__
    if is_frozen:
        fields = {name: getattr(value, name) for name in known}
        return validator.validate_python(fields, by_name=True, by_alias=False)
    for name in changes:
        if name in known:
            validator.validate_assignment(value, name, changes[name])
    return value


class _NamedTuple(Form):
    name = "named tuple"

    def fits(self, kind: type) -> bool:
        return issubclass(kind, tuple) and hasattr(kind, "_make")

    def read(self, value: Any) -> Fields:
        return dict(value._asdict())

    def build(self, kind: Any, fields: Fields) -> Any:
        return kind._make(map(fields.get, kind._fields))


class _Dictionary(Form):
    name = "dictionary"
    _FACTORIES = (list, dict, set, int, float, str)

    def fits(self, kind: type) -> bool:
        return kind in (collections.OrderedDict, collections.Counter, collections.defaultdict)

    def read(self, value: Any) -> Fields:
        if (factory := getattr(value, "default_factory", None)) is None:
            return dict(value)
        return {**value, "__factory__": factory.__name__ if factory in self._FACTORIES else factory}

    def build(self, kind: Any, fields: Fields) -> Any:
        factory = fields.pop("__factory__", None)
        if kind is not collections.defaultdict:
            return kind(fields)
        return kind(next((f for f in self._FACTORIES if f.__name__ == factory), factory), fields)


class _DjangoModel(Form):
    name = "django"
    is_live = True

    def fits(self, kind: type) -> bool:
        return any(base.__module__ == "django.db.models.base" for base in kind.__mro__)

    def read(self, value: Any) -> Fields:
        fields = {name: item for name, item in vars(value).items() if not name.startswith("_")}
        return fields | {"__database__": value._state.db, "__adding__": value._state.adding}

    def links(self, value: Any) -> Fields:
        return dict(value._state.fields_cache)

    def build(self, kind: Any, fields: Fields) -> Any:
        names = [each.attname for each in kind._meta.concrete_fields if each.attname in fields]
        value = kind.from_db(fields.pop("__database__"), names, list(map(fields.pop, names)))
        value._state.adding = fields.pop("__adding__")
        related = {each.name for each in kind._meta.get_fields() if each.is_relation}
        for name, item in fields.items():
            (value._state.fields_cache if name in related else vars(value))[name] = item
        return value

    def accept(self, value: Any, changes: Fields) -> Any:
        for name, item in changes.items():
            setattr(value, name, item)
        return value


class _AlchemyInstance(Form):
    name = "sqlalchemy"
    is_live = True

    def fits(self, kind: type) -> bool:
        return hasattr(kind, "_sa_class_manager")

    def read(self, value: Any) -> Fields:
        state = value._sa_instance_state
        loaded = [each.key for each in state.mapper.column_attrs if each.key in state.dict]
        status = "transient" if state.transient else "detached" if state.detached else "attached"
        return {name: state.dict[name] for name in loaded} | {
            "__status__": status,
            "__dirty__": [name for name in loaded if name in state.committed_state],
        }

    def links(self, value: Any) -> Fields:
        state = value._sa_instance_state
        names = (each.key for each in state.mapper.relationships)
        return {name: state.dict[name] for name in names if name in state.dict}

    def check(self, name: str, notes: Fields) -> None:
        # Without its session, whatever a helper then changed in it would silently not be written.
        if notes.get("__status__") == "attached":
            raise Unsaved(
                f"The Python {name} belongs to a SQLAlchemy session, which could not be saved when "
                "the run paused, and it is needed now. Its columns can still be read: give the "
                "helper its id, and load it again there."
            )

    def build(self, kind: Any, fields: Fields) -> Any:
        from sqlalchemy.orm import attributes, class_mapper, make_transient_to_detached

        status, dirty = fields.pop("__status__"), fields.pop("__dirty__")
        mapper = class_mapper(kind)
        value = mapper.class_manager.new_instance()
        if status == "transient":
            return self.accept(value, fields)
        for name in fields.keys() & mapper.attrs.keys():
            attributes.set_committed_value(value, name, fields[name])
        make_transient_to_detached(value)
        return self.accept(value, {name: fields[name] for name in dirty})

    def accept(self, value: Any, changes: Fields) -> Any:
        from sqlalchemy.orm.attributes import flag_modified

        for name, item in changes.items():
            setattr(value, name, item)
            if name in value._sa_instance_state.mapper.column_attrs:
                flag_modified(value, name)
        return value


# A mapped class may be a dataclass or a pydantic model too.
_ALL = (_AlchemyInstance, _DjangoModel, _Model, _Dataclass, _NamedTuple, _Dictionary)
FORMS: dict[str, Form] = {form.name: form() for form in _ALL}


@per_class
def form_of(kind: type) -> Form | None:
    return next((form for form in FORMS.values() if form.fits(kind)), None)


def added_fields(kind: Any, form: Form, fields: Fields) -> Fields:
    """Those that a program has added to a model or a dataclass, which knows nothing of them."""
    if form.name not in (_Model.name, _Dataclass.name):
        return {}
    declared = getattr(kind, "__dataclass_fields__", None) or kind.__pydantic_fields__
    return {k: v for k, v in fields.items() if k not in declared and not hasattr(kind, k)}


def hidden_names(kind: type, form: Form, fields: Collection[Any]) -> list[Any]:
    """The fields that are not to be listed or shown."""
    if form.name == _Dictionary.name:
        return [name for name in fields if name == "__factory__"]
    withheld, declared = _withheld(kind)
    return [
        name
        for name in fields
        if name[:1] == "_" or name in withheld or (declared is not None and name not in declared)
    ]


@per_class
def _withheld(kind: Any) -> tuple[set[str], set[str] | None]:
    """The names that the class keeps back, and for a dataclass all that it declares."""
    infos = getattr(kind, "__pydantic_fields__", {})
    withheld = {name for name, info in infos.items() if info.exclude}
    if hasattr(kind, "set_password"):  # a user of Django's
        withheld.add("password")
    if form_of(kind) is not FORMS[_Dataclass.name]:
        return withheld, None
    for each in dataclasses.fields(kind):
        marks = (each.default, *getattr(each.type, "__metadata__", ()))
        if not each.repr or any(getattr(mark, "exclude", None) is True for mark in marks):
            withheld.add(each.name)
    return withheld, {each.name for each in dataclasses.fields(kind)}


@per_class
def has_own_json(kind: type) -> bool:
    return _supplies_data(kind) or hasattr(kind, "__pydantic_serializer__")


@per_class
def _supplies_data(kind: type) -> bool:
    return hasattr(kind, "__agency_data__")


def own_json(value: Any) -> Any:
    """What a class that `has_own_json` makes of a value."""
    if _supplies_data(type(value)):
        return value.__agency_data__()
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    data = value.__pydantic_serializer__.to_python(value, mode="json")
    withheld = _withheld(type(value))[0]
    return {k: v for k, v in data.items() if k not in withheld} if isinstance(data, dict) else data
