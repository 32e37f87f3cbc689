"""Whether a name, as a tool prints it, is a labelled function. docs/accuracy.md has the rules."""

import itertools
import re

TEMPLATE = re.compile(r"(?<=\w)<[^<>\n]*>")
PARAMETERS = re.compile(r"\([^()]*\)( const)?")
CLONE = re.compile(r"(\.(cold|part|isra|constprop|lto_priv)(\.\d+)?)+$")
# Neither part of a path nor the name of an argument.
NAME_IN_TEXT = re.compile(r"(?<![\w/.~-])[\w~]++(?:(?:::|\.)(?:[\w~]++|<\w+>))*+(?![/=-])")


def without(pattern, text):
    """Removes the matches, and those that were around them."""
    while (shorter := pattern.sub("", text)) != text:
        text = shorter
    return text


def components(name):
    """Code with no name of its own, such as <listcomp>, belongs to the function around it."""
    plain = CLONE.sub("", without(PARAMETERS, without(TEMPLATE, name)))
    parts = [part for part in re.split(r"::|\.", plain) if part not in ("", "<locals>")]
    return list(itertools.takewhile(lambda part: part[0] not in "<{", parts))


def is_one_of(name, labels):
    parts = components(name or "")
    return any(parts[-len(wanted):] == wanted for wanted in map(components, labels))


def names_one_of(text, labels):
    return any(is_one_of(name, labels) for name in NAME_IN_TEXT.findall(without(TEMPLATE, text)))
