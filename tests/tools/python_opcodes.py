"""Prints one row of src/runtime/python/bytecode/opcodes.inc, for the CPython that runs it."""

import dis
import opcode
import sys
import textwrap

MINOR = sys.version_info[1]

ROLES = {
    "PREFIX": "EXTENDED_ARG",
    "NOTHING": "NOP",
    "HIDDEN_BY_LINE": "INSTRUMENTED_LINE",
    "END": "RETURN_VALUE RETURN_CONST RAISE_VARARGS RERAISE",
    "JUMP": "JUMP_FORWARD JUMP_ABSOLUTE JUMP_BACKWARD JUMP_BACKWARD_NO_INTERRUPT",
    "TRY": "SETUP_FINALLY SETUP_ASYNC_WITH",
    "WITH": "SETUP_WITH BEFORE_WITH",
    "BEGIN_FINALLY": "BEGIN_FINALLY CALL_FINALLY",
    "END_FINALLY": "END_FINALLY",
    "ITERATE": "GET_ITER",
    "SAVE_LOCAL": "LOAD_FAST_AND_CLEAR",
    "SWAP": "SWAP",
    "FOR": "FOR_ITER",
    "ASYNC_FOR": "GET_ANEXT",
    "SEND": "SEND",
    "GLOBAL": "LOAD_GLOBAL",
    "NAME": "LOAD_NAME",
    "CALL": "CALL PRECALL CALL_FUNCTION CALL_METHOD",
    "CALL_WITH_NAMES": "CALL_KW CALL_FUNCTION_KW",
    "NAMES": "KW_NAMES",
    "CONTAINS": "CONTAINS_OP",
    "ADD": "BINARY_ADD",
    "ADD_IN_PLACE": "INPLACE_ADD",
    "SUBSCRIPT": "BINARY_SUBSCR",
    "SLICE": "BINARY_SLICE",
    "DELETE_ITEM": "DELETE_SUBSCR",
    "OPERATOR": "BINARY_OP" if MINOR >= 9 else "COMPARE_OP",
}
OPERATORS = {"+": "ADD", "+=": "ADD_IN_PLACE", "[]": "SUBSCRIPT", "in": "CONTAINS",
             "not in": "CONTAINS"}

# They stand in for another instruction, which is kept elsewhere.
OPAQUE = {"CACHE", "RESERVED", "ENTER_EXECUTOR", "TRACE_RECORD", "INSTRUMENTED_INSTRUCTION"}

# How an effect on the stack may depend on the argument.
COUNTS = {
    "ARGUMENT": lambda arg: arg,
    "BIT_0": lambda arg: arg & 1,
    "BIT_2": lambda arg: arg >> 2 & 1,
    "FLAGS": lambda arg: bin(arg & 15).count("1"),
    "IS_3": lambda arg: arg == 3,
    "BYTES": lambda arg: (arg & 255) + (arg >> 8),
}
ARGUMENTS = [*range(20), 258]


def effect(name, arg, jump=False):
    """Where the compiler books an effect on another instruction than the one that has it, this
    gives what really happens."""
    real = {"RETURN_GENERATOR": 1, "GEN_START": 0, "PRECALL": 0, "CALL": -1 - arg,
            "EXTENDED_ARG": 0, "NOP": 0, "INSTRUMENTED_LINE": 0}
    number = dis.opmap[name]
    has_argument = MINOR >= 13 or number >= dis.HAVE_ARGUMENT
    if name in real:
        return real[name]
    return dis.stack_effect(number, arg if has_argument else None, jump=jump)


def fit_effect(name):
    base = effect(name, 0)
    for count, of in COUNTS.items():
        for factor in (0, 1, -1, -2):
            if all(effect(name, arg) == base + factor * of(arg) for arg in ARGUMENTS):
                return base, factor, count
    raise ValueError(f"no rule gives the effect of {name}")


def target(name):
    if dis.opmap[name] in dis.hasjabs:
        return "ABSOLUTE"
    if dis.opmap[name] not in dis.hasjrel or name == "END_ASYNC_FOR":
        return "NONE"
    return "BACKWARD" if "BACKWARD" in name else "FORWARD"


def describe(name):
    role = next((role for role, names in ROLES.items() if name in names.split()),
                "PLAIN" if target(name) == "NONE" else "BRANCH")
    caches = getattr(opcode, "_inline_cache_entries", {})
    caches = caches[dis.opmap[name]] if isinstance(caches, list) else caches.get(name, 0)
    base, factor, count = fit_effect(name)
    on_jump = 0 if target(name) == "NONE" else effect(name, 0, True)
    return (f"{{OP_{role}, TARGET_{target(name)}, {caches}, {on_jump}, {base}, {factor}, "
            f"COUNT_{count}}}")


def plain_names():
    """By number, the instruction that each one is a specialized or instrumented form of."""
    families = getattr(opcode, "_specializations", {})
    plain = {form: name for name, forms in families.items() for form in forms}
    for name, number in getattr(dis, "_all_opmap", dis.opmap).items():
        if number < 256 and name not in OPAQUE:
            bare = name.replace("INSTRUMENTED_", "")
            yield number, plain.get(name, bare if bare in dis.opmap else name)


def main():
    described = {number: describe(name) for number, name in plain_names()}
    kinds = ["{0}", *sorted(set(described.values()))]
    signs = dis.cmp_op if MINOR == 8 else [sign for _, sign in getattr(opcode, "_nb_ops", [])]
    members = {
        "operators": [f"[{i}]=OP_{OPERATORS[s]}" for i, s in enumerate(signs) if s in OPERATORS],
        "kinds": [kind.replace(" ", "") for kind in kinds],
        "kind_of": [str(kinds.index(described.get(number, "{0}"))) for number in range(256)],
    }
    print(f"{{\n    .minor = {MINOR},")
    for name, items in members.items():
        print(textwrap.fill(f".{name} = {{{', '.join(items) or 0}}},", 120, initial_indent=" " * 4,
                            subsequent_indent=" " * 8))
    print("},")


if __name__ == "__main__":
    main()
