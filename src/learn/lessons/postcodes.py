"""Checks postcodes."""

import re

DISTRICTS = [f"{a}{b}{n}" for a in "ABCDEFGH" for b in "ABCDEFGHIJKL" for n in range(60)]

PATTERNS = {name: re.compile(name + r" ?[0-9][A-Z]{2}") for name in DISTRICTS}


def is_valid(district: str, postcode: str) -> bool:
    return bool(PATTERNS[district].fullmatch(postcode))
