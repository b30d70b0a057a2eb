"""Lists what the wrappers use of one MPI, for the linker: list_symbols.py PREPROCESSED_ABI_C SYMBOLS_C LINK_OPTIONS.

The input is recorder/sources/mpi/abi.c after the preprocessor, so it names only what this MPI's version has.
"""
import re
import sys
from pathlib import Path
from typing import Dict, List


def functions_in(text: str) -> List[str]:
    return re.findall(r"__typeof__\s*\(\s*(PMPI_\w+)\s*\)", text)


def symbols_source(symbols: Dict[str, str], optional: List[str]) -> str:
    declarations = "".join(f"extern char {symbol}[];\n" for symbol in symbols.values())
    declarations += "".join(f"#pragma weak {symbol}\n" for symbol in optional)
    rows = "".join(f'    {{"{name}", {symbol}}},\n' for name, symbol in symbols.items())
    return (f'/* Made by list_symbols.py. */\n#include "recorder/static/symbols.h"\n\n{declarations}\n'
            f"const struct linked_symbol linked_symbols[] = {{\n{rows}    {{0, 0}},\n}};\n")


def main() -> None:
    source, symbols_path, options_path = map(Path, sys.argv[1:])
    text = source.read_text()
    (table,) = re.findall(r"struct real_functions \{(.*?)\};", text, re.DOTALL)
    wrapped = [name for function in functions_in(table) for name in (function, function[1:])]
    optional = re.findall(r'find_function\("(\w+)"\)', text)
    symbols = {name: name for name in functions_in(text) + re.findall(r'find_variable\("(\w+)"\)', text) + optional}
    symbols.update({name: "__real_" + name for name in wrapped})
    symbols_path.write_text(symbols_source(symbols, optional))
    # A Fortran program's calls appear only in MPI's own archive, when the linker has already passed ours.
    options_path.write_text("--undefined=__wrap_MPI_Init\n" + "".join(f"--wrap={name}\n" for name in wrapped))


if __name__ == "__main__":
    main()
