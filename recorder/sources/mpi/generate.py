#!/usr/bin/env python3
"""Turns functions.txt into C: generate.py TABLE NAMES_H REAL_H WRAPPERS_C."""
import re
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Dict, Iterator, List, Tuple

HOOKS = ("first", "before", "awaits", "amends", "after", "always", "misses", "moves", "transfers", "derives", "settles")
BANNER = "/* Made by generate.py from functions.txt. */\n"

Types = Dict[str, Tuple[str, str]]


@dataclass(frozen=True)
class Function:
    name: str
    role: str
    flags: List[str]
    parameters: List[str]
    hooks: List[Tuple[str, str]] = field(default_factory=list)

    def statements(self, hook: str) -> List[str]:
        return [text for kind, text in self.hooks if kind == hook]


def parse(path: Path) -> Tuple[Types, List[Function]]:
    types: Types = {}
    functions: List[Function] = []
    role = "FUNCTION"
    for number, line in enumerate(path.read_text().splitlines(), 1):
        word, _, rest = line.strip().partition(" ")
        if not word or word.startswith("#"):
            continue
        if line.startswith(" "):
            if word not in HOOKS or not functions:
                sys.exit(f"{path}:{number}: expected one of {', '.join(HOOKS)} under a function")
            functions[-1].hooks.append((word, rest))
        elif word == "type":
            forms, _, names = rest.partition(":")
            small, _, large = forms.partition(" / ")
            types.update({name: (small, large or small) for name in names.split()})
        elif word == "role":
            role = rest
        else:
            untyped = [name for name in rest.split() if name not in types]
            if untyped:
                sys.exit(f"{path}:{number}: no type line names {', '.join(untyped)}")
            name, *flags = re.findall(r"\w+", word)
            functions.append(Function(name, role, flags, rest.split()))
    return types, functions


def collective_forms(function: Function) -> Iterator[Function]:
    """A collective's row stands for its blocking, non-blocking and persistent forms."""
    if not function.statements("moves"):
        yield function
        return
    (moves,) = function.statements("moves")
    find = ("after", "const struct communicator facts = communicator_facts(comm), *on = &facts")
    (code,) = re.findall(r"COLLECTIVE_\w+", moves)
    shared = [find]
    persistent = [("after", "const struct communicator facts = communicator_for_persistent(comm), *on = &facts")]
    if function.name.startswith("Neighbor_"):
        code += " | COLLECTIVE_NEIGHBOURS"
        shared.append(("before", "neighbours_record(&call, comm)"))
        persistent.append(("after", "neighbours_record_as(&call, comm, on)"))
    root = "recorded_root(root)" if "root" in function.parameters else "ROOT_NONE"
    yield replace(function, hooks=[
        *shared,
        ("before", "collective_begin(&call)"),
        ("awaits", f"notice_collective(&call, comm, {code}, {root})"),
        ("after", f"collective_end(&call, {moves})"),
    ])
    yield replace(function, name="I" + function.name.lower(), parameters=function.parameters + ["request"],
                  hooks=[*shared, ("after", f"request_start(&call, request, {moves})")])
    yield replace(function, name=function.name + "_init", flags=function.flags + ["mpi4", "extension"],
                  parameters=function.parameters + ["info", "request"],
                  hooks=[*persistent, ("after", f"request_prepare(request, {moves})")])


def transfer_form(function: Function) -> Function:
    """The last parameter of a function that reads or writes a file says how it completes."""
    if not function.statements("transfers"):
        return function
    (mode,) = function.statements("transfers")
    later = f"describe_io(file, {mode} | IO_NON_BLOCKING, count, type)"
    return replace(function, hooks={
        "status": [("before", "NEED_STATUS(status)"),
                   ("before", f"io_begin(&call, describe_io(file, {mode}, count, type))"),
                   ("always", "io_end(&call, file, result == MPI_SUCCESS ? status : NULL)")],
        "request": [("after", f"request_start(&call, request, {later})")],
        "type": [("after", f"io_begin(&call, {later})")],
    }[function.parameters[-1]])


def setup_form(function: Function) -> Function:
    """Collective calls that move no data."""
    for statement in function.statements("derives"):
        return replace(function, hooks=[("awaits", "notice_creation(&call, comm)"), ("after", statement),
                                        ("after", "collective_creation(&call, comm)")])
    for file in function.statements("settles"):
        return replace(function, hooks=[("before", f"io_begin(&call, describe_flush({file}))"),
                                        ("always", f"io_end(&call, {file}, NULL)")])
    return function


def all_forms(rows: List[Function]) -> Iterator[Function]:
    for row in rows:
        for function in collective_forms(transfer_form(setup_form(row))):
            yield function
            if "large" in function.flags:
                yield replace(function, name=function.name + "_c", flags=function.flags + ["mpi4", "large_form"])


def where_declared(function: Function, text: str, otherwise: str = "") -> str:
    """Chooses by whether mpi.h has the function. Open MPI 5 calls itself MPI 3, and has MPI 4 but for large counts."""
    if "mpi41" in function.flags:
        condition = "MPI_VERSION * 10 + MPI_SUBVERSION >= 41"
    elif "large_form" in function.flags:
        condition = "MPI_VERSION >= 4"
    elif "mpi4" in function.flags:
        condition = "MPI_VERSION >= 4 || (defined(OPEN_MPI) && OMPI_MAJOR_VERSION >= 5)"
    else:
        return text
    return f"#if {condition}\n{text}#else\n{otherwise}#endif\n"


def declaration_of(function: Function, types: Types) -> str:
    form = "large_form" in function.flags
    return ", ".join(f"{types[name][form]} {name}" for name in function.parameters) or "void"


def definition(function: Function, types: Types, lines: List[str]) -> str:
    body = "".join(f"    {line}\n" for line in lines)
    same = f"__builtin_types_compatible_p(__typeof__(wrap_{function.name}), __typeof__(PMPI_{function.name}))"
    check = "" if "loose" in function.flags else f'_Static_assert({same}, "functions.txt and mpi.h differ");\n'
    return f"static int wrap_{function.name}({declaration_of(function, types)}) {{\n{body}}}\n" + where_declared(
        function, check)


def success(function: Function) -> str:
    """MPICH 5 gives MPI_SUCCESS for a call that it refused, once the program's error handler has returned."""
    pointers = ("request", "requests", "message", "newcomm", "newfile", "newwin", "flag", "outcount")
    needs = {name: name for name in pointers}
    needs["comm"] = "comm != abi.null_communicator"
    return " && ".join(["result == MPI_SUCCESS", *(needs[name] for name in function.parameters if name in needs)])


def wrapper(function: Function, types: Types) -> str:
    real_call = f"real.{function.name}({', '.join(function.parameters)})"
    lines = [f"{text};" for text in function.statements("first")]
    if "unrecorded" in function.flags:
        return definition(function, types, lines + [f"return {real_call};"])
    misses = function.statements("misses")
    enter = "poll_enter" if misses else "call_enter"
    join = " && !call_join(&call)" if "nested" in function.flags else ""
    lines += ["CALL(call);", f"if (!{enter}(&call, FUNCTION_{function.name}){join})", f"    return {real_call};"]
    lines += ["call_guard(&call, &guard);"]
    lines += [f"{text};" for text in function.statements("before") + function.statements("awaits")]
    # In the others MPI uses files of its own; and a poll's Enter is not written yet.
    may_call_back = not (misses or function.role == "FILE_IO" or "init" in function.name.lower().split("_")[:2])
    lines += ["call_allow_callbacks(&call, true);"] * may_call_back + [f"int result = {real_call};"]
    lines += ["call_allow_callbacks(&call, false);"] * may_call_back
    lines += [f"result = {text};" for text in function.statements("amends")]
    if misses:
        lines += [f"bool missed = {success(function)} && {misses[0]};", "if (!missed)", "    poll_found(&call);"]
    if function.statements("after"):
        lines += [f"if ({success(function)}) {{", *(f"    {text};" for text in function.statements("after")), "}"]
    lines += [f"{text};" for text in function.statements("always")]
    lines += ["(missed ? poll_missed : call_leave)(&call);" if misses else "call_leave(&call);", "return result;"]
    return definition(function, types, lines)


def names_header(functions: List[Function]) -> str:
    rows = "".join(f" \\\n    X({function.name}, ROLE_{function.role})" for function in functions)
    extensions = "".join(f" \\\n    X({function.name})" for function in functions
                         if "extension" in function.flags and "large_form" not in function.flags)
    return (f"{BANNER}#pragma once\n\n#define MPI_FUNCTIONS(X){rows}\n\n"
            f"/* Those that Open MPI 4 has with the prefix MPIX. */\n#define MPI_EXTENSIONS(X){extensions}\n")


def real_header(functions: List[Function], types: Types) -> str:
    rows = "".join(where_declared(each, f"    __typeof__(PMPI_{each.name}) *{each.name};\n",
                                  f"    int (*{each.name})({declaration_of(each, types)});\n") for each in functions)
    return (f'{BANNER}#pragma once\n\n#include "recorder/sources/mpi/versions.h"\n\n'
            f"/* The MPI library's own entry points. */\nstruct real_functions {{\n{rows}}};\n")


def wrappers_source(functions: List[Function], types: Types) -> str:
    row = "    [FUNCTION_{0}] = {{(entry_point)wrap_{0}, &real.{0}}},\n"
    rows = "".join(row.format(each.name) for each in functions)
    return (f'{BANNER}#include "recorder/sources/mpi/wrappers.h"\n\n'
            + "\n".join(wrapper(function, types) for function in functions)
            + f"\nconst struct wrapper wrappers[FUNCTION_COUNT] = {{\n{rows}}};\n")


def main() -> None:
    table, names, real, wrappers = map(Path, sys.argv[1:])
    types, rows = parse(table)
    functions = list(all_forms(rows))
    names.write_text(names_header(functions))
    real.write_text(real_header(functions, types))
    wrappers.write_text(wrappers_source(functions, types))


if __name__ == "__main__":
    main()
