"""What `import spur` finds in the folder that `spur record` adds to PYTHONPATH.

PYTHONPATH comes before the installed packages, and one of those may be called spur too. Recording must not change what
a program imports, so this gives way to any other, and to spur's own module only if there is none.
"""
import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from pathlib import Path


def _give_way() -> None:
    here = Path(__file__).resolve().parent
    others = [folder for folder in sys.path if Path(folder).resolve().name != here.name]
    # The other finders serve editable installs, for instance.
    specs = [PathFinder.find_spec(__name__, others)]
    specs += [finder.find_spec(__name__, None) for finder in sys.meta_path if id(finder) != id(PathFinder)]
    specs += [PathFinder.find_spec(__name__, [str(here.parent / "python")])]
    for spec in specs:
        # A mere folder called spur has no origin.
        if spec and spec.origin and spec.loader and spec.origin != __file__:
            module = sys.modules[__name__] = module_from_spec(spec)
            spec.loader.exec_module(module)
            return
    raise ImportError(f"spur's Python module is missing from {here.parent}")


_give_way()
