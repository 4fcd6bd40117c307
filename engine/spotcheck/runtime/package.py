"""Carrying the runtime, and any plugins, inside a pickle or a script, so that neither needs spotcheck.

The source is imported under a name that holds a hash of it. Models from several versions can therefore be
loaded side by side, and beside an installed spotcheck. This module runs first, so it imports nothing of ours.
"""

import builtins
import hashlib
import io
import pickle
import sys
import warnings
from collections.abc import Iterable
from functools import cache
from importlib import import_module
from importlib.abc import SourceLoader
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_loader
from pathlib import Path
from types import ModuleType
from typing import Any

Sources = dict[str, str]  # by path, such as "runtime/model.py"

TOP = "spotcheck"
PLUGIN_SOURCE = "__plugin_source__"  # the attribute in which a plugin's module keeps its source
# This replaces spotcheck's `__init__.py`, so that a plugin can be imported for its classes.
TOP_SOURCE = "add_features = add_metric = add_model = add_view = lambda *arguments, **keywords: None\n"
RESTORE = "exec(sources['runtime/package.py'], globals()) or restore(sources, about, state)"


class CarriedPackage(SourceLoader):
    """An importer of modules from their source, in which `spotcheck` means this same package."""

    def __init__(self, sources: Sources) -> None:
        self.sources = sources
        self.name = f"{TOP}_{hashlib.sha256(repr(sorted(sources.items())).encode()).hexdigest()[:12]}"

    def load(self, module: str) -> ModuleType:
        """Import a module by the name that it had where it was exported."""
        if self.name not in sys.modules:
            sys.meta_path.insert(0, self)
        return import_module(self.carried_name(module))

    def carried_name(self, module: str) -> str:
        """Return the name under which a module is imported from this package. Others keep their names."""
        if module.partition(".")[0] == TOP:
            return self.name + module.removeprefix(TOP)
        return f"{self.name}.{module}" if f"{module}.py" in self.sources else module

    def find_spec(self, fullname: str, *_: Any) -> ModuleSpec | None:
        return spec_from_loader(fullname, self) if self.get_filename(fullname) else None

    def get_filename(self, fullname: str) -> str:
        top, *parts = fullname.split(".")
        paths = ("/".join([*parts, "__init__.py"]), "/".join(parts) + ".py")
        return next((f"{top}/{path}" for path in paths if top == self.name and path in self.sources), "")

    def get_data(self, path: str) -> bytes:
        if (source := self.sources.get(path.partition("/")[2])) is None:
            raise FileNotFoundError(path)
        return source.encode()

    def exec_module(self, module: ModuleType) -> None:
        def carried_import(name: str, *arguments: Any, **keywords: Any) -> ModuleType:
            name = self.carried_name(name) if name.partition(".")[0] == TOP else name
            return builtins.__import__(name, *arguments, **keywords)

        vars(module)["__builtins__"] = vars(builtins) | {"__import__": carried_import}
        super().exec_module(module)


def sources_for(modules: Iterable[str]) -> Sources:
    """Return the source of the runtime, and of any plugins among these modules."""
    if carried := getattr(sys.modules[__name__].__loader__, "sources", None):  # this is itself a carried copy
        return carried
    plugins = {name: getattr(sys.modules.get(name), PLUGIN_SOURCE, None) for name in modules}
    return _installed_sources() | {f"{name}.py": source for name, source in plugins.items() if source}


@cache
def _installed_sources() -> Sources:
    folder = Path(__file__).parent
    files = {path.relative_to(folder.parent).as_posix(): path for path in sorted(folder.rglob("*.py"))}
    return {"__init__.py": TOP_SOURCE} | {name: path.read_text("utf-8") for name, path in files.items()}


class ModuleRecorder(pickle.Pickler):
    """A pickler that notes the modules of the classes and functions that it writes."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.modules: set[str] = set()

    def reducer_override(self, value: Any) -> Any:
        if callable(value) and hasattr(value, "__qualname__"):
            self.modules.add(getattr(value, "__module__", None) or "")
        return NotImplemented


def pickled(value: Any) -> tuple[bytes, set[str]]:
    """Return a pickle and the modules that it names. What a script or a notebook defines goes in whole."""
    recorder = ModuleRecorder(state := io.BytesIO())
    try:
        recorder.dump(value)
    except (pickle.PicklingError, AttributeError):
        if "__main__" not in recorder.modules:
            raise
    if "__main__" in recorder.modules:
        return import_module("cloudpickle").dumps(value), recorder.modules
    return state.getvalue(), recorder.modules


def reduce_portably(model: Any, about: dict | None) -> tuple[Any, ...]:
    """Return the result of `__reduce__` under which a model's pickle holds the source of its classes."""
    state, modules = pickled((type(model), vars(model)))
    carried = {"sources": sources_for(modules), "about": about, "state": state}
    return eval, (RESTORE, {"__name__": "exported_model"} | carried)


def restore(sources: Sources, about: dict | None, state: bytes) -> Any:
    """Rebuild the model that `reduce_portably` has pickled."""
    package = CarriedPackage(sources)
    package.load(TOP)

    class Unpickler(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> Any:
            return super().find_class(package.carried_name(module), name)

    if about:  # before the pipeline is unpickled, which another version may break
        _warn_of_other_versions(about, state)
    try:
        kind, attributes = Unpickler(io.BytesIO(state)).load()
    except ModuleNotFoundError as error:
        error.add_note(f"This model needs: pip install {' '.join((about or {}).get('requirements', ()))}")
        raise
    model = object.__new__(kind)
    vars(model).update(attributes)
    return model


# The libraries whose fitted objects may change between versions, and the modules that hold those.
VERSION_SENSITIVE = {
    "scikit-learn": "sklearn",
    "scipy": "scipy.interpolate",
    **{name: name for name in ("xgboost", "lightgbm", "catboost")},
}


def _warn_of_other_versions(about: dict, state: bytes) -> None:
    for package, module in VERSION_SENSITIVE.items():
        if module.encode() not in state or not (fitted := about["versions"].get(package)):
            continue
        try:
            installed = import_module(module.partition(".")[0]).__version__
        except ModuleNotFoundError:  # unpickling then reports it
            continue
        if fitted != installed:
            warnings.warn(
                f"This model was fitted with {package} {fitted}, and this is {installed}, so it may fail or "
                f"predict wrongly. Install {package}=={fitted}, or export it again here: "
                f"{about['export_command']}",
                stacklevel=2,
            )
