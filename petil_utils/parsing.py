"""From YAML and `--set` overrides to a checked schema, with every mistake in plain words."""

import difflib
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import yaml
from pydantic import ValidationError

from .errors import InputError
from .protocol import Protocol, Strict

Settings = Mapping[str, Any] | Iterable[str] | str | None
KEY_PART = r'"(?:[^"\\]|\\.)*"|[^.=]+'  # quoted, if it holds a dot, as the name of a column from R may
# What a word stands for, in place of a mapping. Elsewhere it is a variable's type.
SHORT_FOR = {"protocol": "preset", "outcome": "column", "data": "path", "test": "path", "risk_groups": "cuts"}


class _TextLoader(yaml.BaseLoader):
    """Reads scalars as text, so that the level `No` is not False, and refuses repeated keys."""

    def construct_mapping(self, node: Any, deep: bool = False) -> dict[Any, Any]:
        seen: list[Any] = []
        unset = []
        for key, item in node.value:
            if key.value in seen:
                raise yaml.MarkedYAMLError(problem=f"'{key.value}' is given twice", problem_mark=key.start_mark)
            seen.append(key.value)
            if item.value in ("", "null", "~") and not item.style:
                unset.append(key.value)
        return {key: item for key, item in super().construct_mapping(node, deep).items() if key not in unset}


def parse[Schema: Strict](schema: type[Schema], text: str | bytes, settings: Iterable[str], origin: str) -> Schema:
    """Validate YAML, after applying overrides of the form ``dotted.key=value``."""
    content = _load(text, origin)
    if not isinstance(content, dict):
        raise InputError(f"{origin} is not a study file. Write one with `petil init TABLE`.")
    return overridden(schema, content, settings, origin)


def _load(text: str | bytes, origin: str) -> Any:
    try:
        return yaml.load(text, _TextLoader)
    except yaml.YAMLError as error:
        raise InputError(f"{origin} is not valid YAML: {' '.join(str(error).split())}") from None


def overridden[Schema: Strict](
    schema: type[Schema], content: dict[str, Any], settings: Iterable[str], origin: str
) -> Schema:
    """As ``parse``, for a mapping."""
    content = dict(content)
    for setting in settings:
        _override(content, setting, schema, origin)
    return validated(schema, content, origin)


def validated[Schema: Strict](schema: type[Schema], content: dict[str, Any], origin: str) -> Schema:
    """A mapping as a schema, or an InputError that lists its mistakes."""
    try:
        return schema.model_validate(content)
    except ValidationError as error:
        raise InputError("\n".join(_explain(problem, origin) for problem in error.errors())) from None


def as_settings(settings: Settings) -> list[str]:
    """Changes to a study file as ``dotted.key=value``, from any of the ways in which a notebook may give them.

    Examples
    --------
    >>> as_settings({"seed": 7, "protocol": {"folds": 10}, "horizons": [1, 5], "validation": None})
    ['seed=7', 'protocol.folds=10', 'horizons=[1, 5]', 'validation=null']
    >>> as_settings("seed = 7, folds = 10")
    ['seed=7', 'folds=10']
    """
    if settings is None:
        return []
    if isinstance(settings, str):
        return as_settings(_listed_in(settings))
    if isinstance(settings, Mapping):
        return [each for key, value in settings.items() for each in _flattened(str(key).strip(), value)]
    if not isinstance(settings, Iterable):
        raise InputError('`settings` must be a dict, such as {"seed": 7}, or a list, such as ["seed=7"].')
    return ["=".join(_key_and_value(setting)) for setting in settings]


def _listed_in(text: str) -> Any:
    """The settings in one string, which is all that `papermill -p` can pass."""
    text = text.strip()
    if text.startswith(("{", "[")):
        return _load(text, "`settings`")
    keys = "|".join(sorted({*_keys_of(Strict), "table", "model", "only"}))
    before_another = rf"\s*\n\s*|[,;]\s*(?=(?:{keys})(?:\.[\w.]+)?\s*=)"
    return [setting for setting in re.split(before_another, text) if setting]


def _flattened(key: str, value: Any) -> Iterator[str]:
    """A mapping changes the keys that it names, and leaves the others."""
    if isinstance(value, Mapping) and value:
        for name, item in value.items():
            part = _as_text(name)
            if not re.fullmatch(r"[\w-]+", part):
                part = json.dumps(part, ensure_ascii=False)
            yield from _flattened(f"{key}.{part}", item)
        return
    if value is None:
        yield f"{key}=null"
        return
    text = _as_text(value)
    if not isinstance(text, str) or text == "null" or text.startswith(("[", "{", '"')) or text != text.strip():
        text = as_yaml(text)
    yield f"{key}={text}"


def _as_text(value: Any) -> Any:
    """A Python value with its scalars as text, which is how a study file is read."""
    if hasattr(value, "tolist"):  # from NumPy or pandas
        value = value.tolist()
    if isinstance(value, Mapping):
        return {_as_text(key): _as_text(item) for key, item in value.items() if item is not None}
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [_as_text(item) for item in value]
    if isinstance(value, bool):
        return str(value).lower()
    return str(value)


def _key_and_value(setting: object) -> tuple[str, str]:
    """Without the spaces around them, unless the value is nothing else, as a delimiter may be."""
    found = None
    if isinstance(setting, str):
        found = re.fullmatch(rf"((?:{KEY_PART})(?:\.(?:{KEY_PART}))*)=(.*)", setting, re.DOTALL)
    if not found or not found[1].strip():
        raise InputError(f"The setting '{setting}' must be written KEY=VALUE, such as seed=7.")
    key, value = found.groups()
    return key.strip(), value.strip() or value


def _parts_of(dotted: str, origin: str) -> Iterator[str]:
    for part in re.findall(KEY_PART, dotted):
        if re.fullmatch(r'".*"', part):
            yield _load(part, origin)
        else:
            yield part


def _override(content: dict[str, Any], setting: str, schema: type[Strict], origin: str) -> None:
    dotted, value = _key_and_value(setting)
    if "protocol" in schema.model_fields and dotted in (*Protocol.model_fields, "cox_imputations"):
        dotted = f"protocol.{dotted}"
    *parents, last = _parts_of(dotted, origin)
    for parent in parents:
        inner = content.get(parent, {})
        if not isinstance(inner, dict):
            inner = {SHORT_FOR.get(parent, "type"): inner}
        content[parent] = dict(inner)  # a copy, which the caller's mapping does not share
        content = content[parent]
    if value == "null":
        content.pop(last, None)
    elif value.startswith(("[", "{", '"')):
        content[last] = _load(value, origin)
    else:
        content[last] = value


def _explain(problem: Any, origin: str) -> str:
    where = ".".join(str(part) for part in problem["loc"] if "function-" not in str(part))
    message = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "extra_forbidden":
        key = problem["loc"][-1]
        close = difflib.get_close_matches(key, _keys_of(Strict) - {key}, 1)
        page = "models" if problem["loc"][0] == "models" and problem["loc"][1:] else "study-file"
        advice = f"did you mean `{close[0]}`?" if close else f"see docs/{page}.md"
        message = f"unknown key; {advice}"
    if problem["type"] == "too_long":
        message = (
            f"{len(problem['input']):,} are over the limit of {problem['ctx']['max_length']:,}; keep those you need"
        )
    return ": ".join(filter(None, [origin, where, message]))


def _keys_of(schema: type[Strict]) -> set[str]:
    return set(schema.model_fields).union(*map(_keys_of, schema.__subclasses__()))


def as_yaml(value: Any) -> str:
    """One line of YAML, in which a user's text can never become structure."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{as_yaml(name)}: {as_yaml(item)}" for name, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(as_yaml, value))}]"
    if re.fullmatch(r"\w[\w./-]*( [\w./-]+)*|-\d[\d.]*", str(value)) and value != "null":
        return str(value)
    quoted = json.dumps(value, ensure_ascii=False)
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in quoted)
