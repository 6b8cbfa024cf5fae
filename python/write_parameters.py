"""Writes the estimators' signatures and docstrings from the job file's schema. The build runs it."""

import json
import sys
import textwrap
from pathlib import Path
from typing import Any

TYPES = {
    "integer": "int",
    "number": "float",
    "string": "str",
    "boolean": "bool",
    "null": "None",
    "array": "list[Any]",
    "object": "dict[Any, Any]",
}

# Those that a job file has elsewhere than among the model's parameters.
RUN_PARAMETERS = {
    "n_jobs": ("int | None", None, "Threads. None and -1 are all cores, and -2 is all but one."),
    "device": ("str | None", None, "cpu or cuda. None is the GPU if there is one. The model is the same."),
}

HEAD = '''"""Generated from the parameter table by write_parameters.py."""

from typing import Any
'''

CLASS = '''

class {name}:
    """
    Parameters
    ----------
{documented}
    **aliases
        Other names of these parameters, and pasted ones that change no result.
    """

    def __init__(
        self,
        *,
{signature}
        **aliases: Any,
    ) -> None:
{assignments}
        self._aliases = aliases
'''


def annotation(schema: dict[str, Any]) -> list[str]:
    if "anyOf" in schema:
        return [name for choice in schema["anyOf"] for name in annotation(choice)]
    kinds = schema.get("type", "string")
    return [TYPES[kind] for kind in (kinds if isinstance(kinds, list) else [kinds])]


def class_text(model: str, definitions: dict[str, Any]) -> str:
    parameters = {}
    for name, reference in definitions[f"{model}_params"]["properties"].items():
        if "$ref" not in reference:
            continue
        defined = reference["$ref"].rpartition("/")[2]
        own_name, schema = defined.partition(".")[2], definitions[defined]
        if name == own_name:
            types = " | ".join(dict.fromkeys(annotation(schema)))
            parameters[name] = (types, schema.get("default"), schema["description"])
        else:
            types, default, meaning = parameters[own_name]
            parameters[own_name] = (types, default, f"{meaning} Alias: {name}.")
    documented, signature, assignments = [], [], []
    for name, (types, default, meaning) in (parameters | RUN_PARAMETERS).items():
        documented.append(f"    {name} : {types}, default={default!r}")
        documented += textwrap.wrap(meaning, 100, initial_indent=" " * 8, subsequent_indent=" " * 8)
        # As in XGBoost, None is the default, so that a tuner can tell what was set.
        unset = None if model == "boosting" and "None" in types else default
        signature.append(f"        {name}: {types} = {unset!r},")
        assignments.append(f"        self.{name} = {name}")
    return CLASS.format(
        name=f"{model.title()}Parameters",
        documented="\n".join(documented),
        signature="\n".join(signature),
        assignments="\n".join(assignments),
    )


if __name__ == "__main__":
    schema_file, output = map(Path, sys.argv[1:])
    all_definitions = json.loads(schema_file.read_text())["definitions"]
    output.write_text(HEAD + "".join(class_text(model, all_definitions) for model in ("boosting", "forest")))
