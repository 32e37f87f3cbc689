"""A command that takes a long time to start."""

import json

import postcodes

print(json.dumps({"postcodes": len(postcodes.DISTRICTS)}))
