"""Runs a script or a module in this process, as `python` would."""

import os
import runpy
import sys
from importlib.machinery import SourceFileLoader
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType, TracebackType

from holdover.errors import HoldoverError


def check(target: str, *, is_module: bool) -> Path | None:
    """Sets the import path for the program, makes sure that there is one, and says where it is."""
    if not sys.flags.safe_path:
        sys.path[0] = os.getcwd() if is_module else os.path.dirname(os.path.realpath(target))
    if is_module:
        if not target or target.startswith(".") or (spec := find_spec(target.partition(".")[0])) is None:
            raise HoldoverError(f"no module named {target}")
        return Path(spec.origin) if spec.has_location and spec.origin else None
    if not os.path.exists(target):
        raise HoldoverError(f"no such script: {target}")
    if not os.access(target, os.R_OK):
        raise HoldoverError(f"cannot read {target}: permission denied")
    return Path(target)


def run(target: str, arguments: list[str], *, is_module: bool) -> None:
    """Whatever the program raises, SystemExit included, goes on to the interpreter."""
    sys.argv = [target, *arguments]
    # The module stays in place afterwards, for the program's threads, exit handlers and pickles.
    main = sys.modules["__main__"] = ModuleType("__main__")
    vars(main).update(__builtins__=sys.modules["builtins"], __annotations__={})
    try:
        if is_module or not os.path.isfile(target) or target.endswith((".zip", ".pyz")):
            if not is_module:
                sys.path[0] = os.path.abspath(target)
            runpy._run_module_as_main(target if is_module else "__main__", is_module)  # type: ignore[attr-defined]
        else:
            path = os.path.abspath(target)
            loader = SourceFileLoader("__main__", path)
            vars(main).update(__file__=path, __loader__=loader, __cached__=None)
            exec(compile(loader.get_data(path), path, "exec", dont_inherit=True), vars(main))
    except BaseException as error:
        if not isinstance(error, SystemExit):
            _hide_launcher()
        raise


def _hide_launcher() -> None:
    """Keeps holdover's own frames out of the traceback that the interpreter is about to print."""
    hook = sys.excepthook

    def without_launcher(kind: type[BaseException], error: BaseException, traceback: TracebackType | None) -> None:
        while traceback and traceback.tb_frame.f_code is not run.__code__:
            traceback = traceback.tb_next
        traceback = traceback and traceback.tb_next
        hook(kind, error.with_traceback(traceback), traceback)

    sys.excepthook = without_launcher
