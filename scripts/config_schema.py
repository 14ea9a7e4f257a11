"""Writes docs/agency.schema.json from the shape that checks `agency.json`."""

import json
from pathlib import Path

from agencyc.config import config_schema

file = Path(__file__).parents[1] / "docs" / "agency.schema.json"
file.write_text(json.dumps(config_schema(), indent=2) + "\n", encoding="utf-8")
