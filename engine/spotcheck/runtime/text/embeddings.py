"""Sentence embeddings, from an ONNX model in a folder or on Hugging Face. Texts never leave the machine."""

import logging
import os
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2@751bff37182d3f1213fa05d7196b954e230abad9"
FOLDER_VARIABLE = "SPOTCHECK_EMBEDDINGS"
PACKAGES = ("onnxruntime", "tokenizers", "huggingface_hub")
# The quantized weights are three times as fast, and their vectors are nearly the same.
WEIGHTS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
TOKENIZER = "tokenizer.json"
MAX_TOKENS = 256


class EmbeddingsUnavailable(ValueError):
    """Raised when the embedding model cannot be had. The message says why."""


def has_packages() -> bool:
    return all(map(find_spec, PACKAGES))


def short_name(model: str) -> str:
    """Return a model's name without its revision."""
    return model if os.path.isabs(model) else model.partition("@")[0]


def local_files(model: str) -> tuple[Path, Path] | None:
    """Return the paths of a model's weights and tokenizer, or None if they are not on this machine.

    The folder in `FOLDER_VARIABLE` stands in for the default model, and for a folder that is gone.
    """
    folders = [model] if os.path.isabs(model) else []
    if (folders or model == DEFAULT_MODEL) and os.environ.get(FOLDER_VARIABLE):
        folders.append(os.path.expanduser(os.environ[FOLDER_VARIABLE]))
    if not os.path.isabs(model):
        from huggingface_hub import try_to_load_from_cache

        name, _, revision = model.partition("@")
        if isinstance(cached := try_to_load_from_cache(name, TOKENIZER, revision=revision or None), str):
            folders.append(os.path.dirname(cached))
    pairs = ((Path(folder, weights), Path(folder, TOKENIZER)) for folder in folders for weights in WEIGHTS)
    return next((pair for pair in pairs if all(path.is_file() for path in pair)), None)


def _download(model: str) -> tuple[Path, Path]:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError

    name, _, revision = model.partition("@")
    logging.getLogger(__name__).warning("Downloading the embedding model %s from Hugging Face.", name)
    tokenizer = Path(hf_hub_download(name, TOKENIZER, revision=revision or None))
    for weights in WEIGHTS:
        try:
            return Path(hf_hub_download(name, weights, revision=revision or None)), tokenizer
        except EntryNotFoundError:
            continue
    raise FileNotFoundError("it has no ONNX weights")


class Embedder:
    """A loaded embedding model, which averages the vectors of a text's tokens."""

    def __init__(self, model: str) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        onnxruntime.disable_telemetry_events()
        if not (files := local_files(model)) and os.path.isabs(model):
            raise FileNotFoundError(f"it needs {TOKENIZER} and {WEIGHTS[-1]}")
        weights, tokenizer_file = files or _download(model)
        tokenizer = Tokenizer.from_file(str(tokenizer_file))
        tokenizer.padding, tokenizer.truncation = None, Truncation(MAX_TOKENS)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.tokenizer, self.session = tokenizer.compile(), onnxruntime.InferenceSession(weights, options)
        self.inputs = [each.name for each in self.session.get_inputs()]

    def __call__(self, text: str) -> np.ndarray:
        # One text at a time, since quantization would make a vector depend on the others in its batch.
        ids = np.array([self.tokenizer.encode(text.encode(errors="replace").decode()).ids], np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        output = self.session.run(None, {name: given[name] for name in self.inputs})[0]
        vector = output.reshape(-1, output.shape[-1]).mean(axis=0)
        return vector / np.linalg.norm(vector)


@lru_cache(maxsize=1)
def load_embedder(model: str) -> Embedder:
    """Return the model of this name or folder, downloading it if need be."""
    if not has_packages():
        raise EmbeddingsUnavailable(f"Sentence embeddings need the extra `text` ({', '.join(PACKAGES)})")
    try:
        return Embedder(model)
    except Exception as error:  # each of the three libraries has errors of its own
        cause = str(error).strip().partition("\n")[0].partition(". ")[0].rstrip(".")
        raise EmbeddingsUnavailable(
            f"The embedding model {short_name(model)} cannot be loaded ({cause}). "
            f"{FOLDER_VARIABLE} can name a folder that holds a copy of it"
        ) from error


def embed(model: str, texts: np.ndarray, threads: int | None = None) -> np.ndarray:
    """Return a unit vector for each text, in half precision as a run's file stores it.

    By default this uses as many threads as OpenMP may, which in a worker is one.
    """
    limit = os.environ.get("OMP_NUM_THREADS", "")
    with ThreadPoolExecutor(threads or (int(limit) if limit.isdecimal() else os.cpu_count())) as pool:
        return np.array(list(pool.map(load_embedder(model), texts)), np.float16)
