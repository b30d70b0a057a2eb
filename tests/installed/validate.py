"""validate.py SCHEMAS FILE...: holds each document to its schema, with every object closed to keys that it lacks."""
import json
import sys
from pathlib import Path
from typing import Any

import jsonschema  # type: ignore


def close(schema: Any) -> None:
    if isinstance(schema, dict) and schema.get("type") == "object":
        schema.setdefault("additionalProperties", False)
    for part in schema.values() if isinstance(schema, dict) else schema if isinstance(schema, list) else []:
        close(part)


for name in sys.argv[2:]:
    document = json.loads(Path(name).read_text())
    described = json.loads(Path(sys.argv[1], document["schema"][len("spur."):-len("/1")] + ".json").read_text())
    jsonschema.Draft202012Validator.check_schema(described)
    close(described)
    for error in jsonschema.Draft202012Validator(described).iter_errors(document):
        sys.exit(f"{name}, at {list(error.path)}: {error.message[:300]}")
