"""Saving a fitted model as a skops or joblib file, and loading a skops file."""

import io
import json
import pickle
import zlib
from collections.abc import Collection
from pathlib import Path
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from spotcheck.catalog.plugins import plugin_modules
from spotcheck.delivery.card import ModelCard
from spotcheck.delivery.final_model import FinalModel
from spotcheck.errors import SpotcheckError
from spotcheck.runtime.package import VERSION_SENSITIVE, CarriedPackage, pickled, sources_for
from spotcheck.serialization import dump, load
from spotcheck.store.migration import upgrade_card
from spotcheck.store.models import Unstorable, from_bytes, to_bytes
from spotcheck.system.installation import pip_command

CARD = "spotcheck.json"  # an extra member of the archive, which skops ignores
FORMAT = 3
MAX_UNPACKED_BYTES = 8 * 10**9


def skops_bytes(model: FinalModel) -> bytes:
    """Return a skops file of the pipeline, with the model's card and requirements added."""
    try:
        buffer = io.BytesIO(to_bytes(model.pipeline))
    except Unstorable as error:
        raise SpotcheckError(
            f"{model.card.model} cannot be a skops file, which holds only parts that are known to be safe "
            f"to load. It has {error}. Export it as .joblib, or predict from the run."
        ) from error
    with ZipFile(buffer, "a", ZIP_DEFLATED) as archive:
        about = {"format": FORMAT, "requirements": model.requirements("skops"), "card": dump(model.card)}
        archive.writestr(CARD, json.dumps(about, indent=1))
    return buffer.getvalue()


def load_skops(path: Path, versions: dict[str, str]) -> tuple[FinalModel, list[str]]:
    """Load a skops file, and return the model and any warnings. `versions` are the installed libraries'."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise SpotcheckError(f"Cannot read {path}: {error.strerror}.") from error
    card, contents = _read_card(data, path)
    warnings = _check_versions(card, versions, contents, path)
    again = f"Export it again: {card.export_command(path.name)}"
    try:
        model = FinalModel(card, from_bytes(data))
        model.estimator  # noqa: B018  (a card and a pipeline that do not belong together fail here)
        if card.reference:
            numeric_targets = card.targets if model.response.kind == "value" else ()
            card.reference.check(card.schema, numeric_targets, card.metric)
    except Unstorable as error:
        raise SpotcheckError(
            f"{path} was not loaded: it holds {error}, which no model of ours has and which could run code. "
            "If that comes from a plugin that you trust, name it with --plugin."
        ) from error
    except Exception as error:
        raise SpotcheckError(f"{path} is damaged ({type(error).__name__}: {error}). {again}") from error
    return model, warnings


def _read_card(data: bytes, path: Path) -> tuple[ModelCard, bytes]:
    try:
        with ZipFile(io.BytesIO(data)) as archive:
            if CARD not in archive.namelist():
                raise SpotcheckError(f"{path} was not made by `spotcheck export`: it names no columns.")
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise SpotcheckError(f"{path} would unpack to over {MAX_UNPACKED_BYTES // 10**9} GB.")
            stored = json.loads(archive.read(CARD))
            if stored["format"] > FORMAT:
                raise SpotcheckError(
                    f"{path} was exported by a newer spotcheck. Upgrade spotcheck to use it."
                )
            card = stored["card"]
            if stored["format"] < FORMAT:
                card = upgrade_card(card, stored["format"])
            return load(ModelCard, card), archive.read("schema.json")
    except (BadZipFile, zlib.error, ValueError, KeyError, TypeError, AttributeError) as error:
        raise SpotcheckError(
            f"{path} is no skops file, or a damaged one. Copy it or export it again."
        ) from error


def _check_versions(card: ModelCard, installed: dict[str, str], contents: bytes, path: Path) -> list[str]:
    """Return a warning for each library whose patch version has changed, and refuse larger changes."""
    warnings = []
    for package, module in VERSION_SENSITIVE.items():
        fitted_with, current = card.versions.get(package, "?"), installed.get(package, "none")
        if f'"{module}'.encode() in contents and fitted_with != current:
            if package not in installed:
                command = pip_command("install", f"{package}=={fitted_with}")
                raise SpotcheckError(
                    f"{path} needs {package}, which is not installed. Install it with: {command}"
                )
            text = f"{path} was fitted with {package} {fitted_with}, and this machine has {current}"
            again = f"export it again here: {card.export_command(path.name)}"
            if fitted_with.split(".")[:2] != current.split(".")[:2]:
                raise SpotcheckError(
                    f"{text}, which may predict wrongly. Install {package}=={fitted_with}, or {again}"
                )
            warnings.append(f"{text}. To be safe, {again}")
    return warnings


def joblib_bytes(model: FinalModel) -> tuple[bytes, list[str]]:
    """Return the file, which `joblib.load` reads as a compressed pickle, and a note of any plugin in it."""
    try:
        modules = pickled(model.pipeline)[1]
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise SpotcheckError(
            f"{model.card.model} cannot be saved: {error}. In its plugin, put a function or class with a "
            "name at the top level in its place. `spotcheck predict` works from the run as it is."
        ) from error
    return zlib.compress(pickle.dumps(model.estimator), 3), carried_plugins(modules)


def carried_plugins(modules: Collection[str]) -> list[str]:
    """Return a note for each plugin among these modules, once it is known to load inside an export."""
    notes = []
    for plugin in (module for module in plugin_modules() if module.__name__ in modules):
        file = Path(str(plugin.__file__)).name
        try:
            CarriedPackage(sources_for(modules)).load(plugin.__name__)
        except Exception as error:  # any that the user's code raises
            raise SpotcheckError(
                f"The plugin {file} cannot be exported, since it fails without spotcheck ({error}). "
                "Let it read no file beside itself, and use only spotcheck's functions that begin with add_."
            ) from error
        notes.append(f"It holds the source of {file}, and needs whatever that imports.")
    return notes
