"""Prints the endpoints' types for `deno check`, which `deno.json` names "messages". Nothing needs them to run."""

import json
from types import UnionType
from typing import get_args

from msgspec import inspect

from kevui.ui.endpoints import ENDPOINTS

_SIMPLE = {
    inspect.AnyType: "any",
    inspect.NoneType: "null",
    inspect.BoolType: "boolean",
    inspect.IntType: "number",
    inspect.FloatType: "number",
    inspect.StrType: "string",
}
_Named = inspect.StructType | inspect.DataclassType | inspect.TypedDictType | inspect.NamedTupleType


def declarations() -> str:
    classes: dict[str, type] = {}
    lines = []

    def written(type_: inspect.Type) -> str:
        match type_:
            case inspect.LiteralType():
                return " | ".join(map(json.dumps, type_.values))
            case inspect.UnionType():
                return " | ".join(map(written, type_.types))
            case inspect.TupleType():
                return f"[{', '.join(map(written, type_.item_types))}]"
            case inspect.CollectionType():
                return f"Array<{written(type_.item_type)}>"
            case inspect.DictType():
                return f"Record<{written(type_.key_type)}, {written(type_.value_type)}>"
        return declared(type_) if isinstance(type_, _Named) else _SIMPLE[type(type_)]

    def declared(type_: _Named) -> str:
        name = type_.cls.__name__
        if name not in classes:
            classes[name] = type_.cls
            if isinstance(type_, inspect.NamedTupleType):
                body = f"[{', '.join(f'{its.name}: {written(its.type)}' for its in type_.fields)}]"
            else:
                fields = (
                    f"{its.encode_name}{'' if its.required else '?'}: {written(its.type)}" for its in type_.fields
                )
                body = f"{{ {'; '.join(fields)} }}"
            lines.append(f"export type {name} = {body};")
        assert classes[name] is type_.cls, f"Two messages are named {name}. Rename one."
        return name

    def message(annotation: object) -> str:
        """One choice at a time, because msgspec inspects only unions that it could tell apart when decoding."""
        choices = get_args(annotation) if isinstance(annotation, UnionType) else [annotation]
        return " | ".join(written(inspect.type_info(choice)) for choice in choices)

    for table, side in (("Requests", "request"), ("Replies", "reply")):
        types = (f"{name}: {message(getattr(its, side))}" for name, its in ENDPOINTS.items())
        lines.append(f"export type {table} = {{ {'; '.join(types)} }};")
    return "\n".join(lines)


if __name__ == "__main__":
    print(declarations())
