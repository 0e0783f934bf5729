"""The shapes of requests and answers, for the OpenAPI description."""

from typing import Any

from stream_nb.streaming.layout import Layout

Schema = dict[str, Any]

MAIL = "message/rfc822"
MAIL_PARAMETERS = ("id", "label", "source", "reporter")

_LABEL: Schema = {"type": ["string", "integer", "boolean"]}
_INTEGER: Schema = {"type": "integer"}


def _object(**properties: Schema) -> Schema:
    return {"type": "object", "properties": properties}


def _by_class(schema: Schema) -> Schema:
    return {"type": "object", "additionalProperties": schema}


def one_or_list(schema: Schema) -> Schema:
    return {"oneOf": [schema, {"type": "array", "items": schema}]}


PREDICTION = _object(
    id={},
    label=_LABEL,
    probabilities=_by_class({"type": "number"}),
    model_version=_INTEGER,
    ref={"type": ["string", "null"]},
    fields={"type": "object"},
    override=_object(reason={"type": "string"}, labelled_at={"type": ["string", "null"]}, model_label=_LABEL),
)
ACCEPTED = _object(accepted=_INTEGER)
MODEL = _object(
    name={"type": "string"},
    version=_INTEGER,
    pinned_version={"type": ["integer", "null"]},
    age_seconds={"type": ["number", "null"]},
    class_counts=_by_class({"type": "number"}),
    vocabulary_size=_INTEGER,
    settings={"type": ["object", "null"]},
)
_PROBLEM = _object(detail={"type": "string"}, reason={"type": "string"})
_PROBLEMS = {
    413: "The request is too large.",
    422: "An item cannot be used, and nothing was done.",
    503: "The model or its storage is not ready. Try again.",
}


def _json(schema: Schema, **more: Any) -> Schema:
    return {"content": {"application/json": {"schema": schema, **more}}}


def answers(schema: Schema, *statuses: int) -> dict[int | str, Schema]:
    success: dict[int | str, Schema] = {200: _json(schema)}
    return success | {at: {"description": _PROBLEMS[at], **_json(_PROBLEM)} for at in statuses}


def request(layout: Layout, *, is_labelled: bool) -> Schema:
    """The body of a POST, with its fields where this service's paths put them."""
    example = layout.document("m1", "Claim your free prize", "spam" if is_labelled else None)
    name, text = ("string", "integer"), ("string",)
    types = layout.document(name, text)
    if is_labelled:
        types = layout.document(name, text, _LABEL["type"], text, name) | {
            "ref": text,
            "retract": ["boolean"],
        }
    body = _json(one_or_list(_schema_of(types)), example=example)
    body["content"][MAIL] = {"schema": {"type": "string", "format": "binary"}}
    store = {"name": "store", "in": "query", "schema": {"type": "boolean", "default": False}}
    of_mail = [
        {"name": name, "in": "query", "schema": {"type": "string"}, "description": f"With {MAIL} only."}
        for name in MAIL_PARAMETERS[: None if is_labelled else 1]
    ]
    return {
        "requestBody": {"required": True, **body},
        "parameters": of_mail if is_labelled else [store, *of_mail],
    }


def one_message(layout: Layout) -> Schema:
    schema, example = (
        _schema_of(layout.document(None, ["string"])),
        layout.document(None, "Claim your free prize"),
    )
    return {"requestBody": {"required": True, **_json(schema, example=example)}}


def _schema_of(types: Any) -> Schema:
    if isinstance(types, dict):
        return _object(**{name: _schema_of(inner) for name, inner in types.items()})
    return {"type": list(types)}
