"""bundle.py PAGE.html STYLE.css MAIN.js > halves.c

Puts the style and the script into the page, and writes that as two C strings, between which the data goes. Each module
becomes a function, so it keeps its own names. Only named imports and exported declarations are understood.
"""
import base64
import hashlib
import re
import sys
from pathlib import Path

IMPORT = re.compile(r'^import \{([^}]*)\} from "\./(\w+)\.js";\n', re.MULTILINE)
EXPORT = re.compile(r"^export ((?:function|class|const) (\w+))", re.MULTILINE)
TYPE_COMMENT = re.compile(r"^ */\*\*.*?\*/\n", re.MULTILINE | re.DOTALL)
PLAIN_BYTES = set(range(32, 127)) - set(b'"\\?')


def add_module(path: Path, modules: dict[str, str]) -> None:
    """Adds it after all that it imports."""
    if path.stem in modules:
        return
    source = path.read_text(encoding="utf-8")
    for _, name in IMPORT.findall(source):
        add_module(path.with_name(name + ".js"), modules)
    exported = ", ".join(name for _, name in EXPORT.findall(source))
    body = EXPORT.sub(r"\1", IMPORT.sub(r"const {\1} = \2Module;\n", TYPE_COMMENT.sub("", source)))
    if re.search(r"^(import|export)\b|</script|<!--", body, re.MULTILINE | re.IGNORECASE):
        sys.exit(f"{path} has an import or export of a form that is not bundled, or text that would end the script")
    modules[path.stem] = f"const {path.stem}Module = (() => {{\n{body}return {{ {exported} }};\n}})();\n"


def c_string(name: str, text: str) -> str:
    def escaped(line: str) -> str:
        return "".join(chr(byte) if byte in PLAIN_BYTES else f"\\{byte:03o}" for byte in line.encode())

    return f"const char {name}[] =\n" + "\n".join(f'"{escaped(line)}"' for line in text.splitlines(True)) + ";"


def main() -> None:
    page, style, entry = map(Path, sys.argv[1:])
    modules: dict[str, str] = {}
    add_module(entry, modules)
    script = "".join(modules.values())
    # The page's policy lets this one script run, and no other, whatever a name may hold.
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    before, after = page.read_text(encoding="utf-8").split('"DATA"')
    before = before.replace("SCRIPT_DIGEST", digest)
    before = before.replace("<style></style>", f"<style>\n{style.read_text(encoding='utf-8')}</style>")
    after = after.replace('<script type="module"></script>', f'<script type="module">{script}</script>')
    print('#include "analyzer/output/page/data.h"')
    print(c_string("page_before_data", before))
    print(c_string("page_after_data", after))


if __name__ == "__main__":
    main()
