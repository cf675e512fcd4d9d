"""Loads pretrained models of the transformers library, from the Hugging Face Hub or from a folder."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from huggingface_hub import snapshot_download
from transformers.utils import logging

from drivegaze import InputError


def model_folder(given: str, patterns: Sequence[str], revision: str | None = None) -> Path:
    """The folder `given` or, for a Hub id, the one that the files matching `patterns` are downloaded to."""
    if (folder := Path(given).expanduser()).is_dir():
        return folder
    try:
        return Path(snapshot_download(given, allow_patterns=list(patterns), revision=revision))
    except Exception as error:  # its errors come from several HTTP libraries
        raise InputError(
            f"{given}: no such folder, and it could not be downloaded from the Hugging Face Hub "
            f"({cause(error)}). Check the name, the connection, the free space and, for a gated model, "
            "HF_TOKEN; or give a downloaded folder as the backbone."
        ) from error


def hub_revisions(given: str, folder: Path) -> dict[str, str]:
    """The commit of the `model_folder` of a Hub id, by that id. It is empty for a folder of the user's."""
    return {} if Path(given).expanduser().is_dir() else {given: folder.name}


def load_pretrained(auto_class: Any, source: str | Path, **options: Any) -> tuple[Any, list[str]]:
    """Load a model, and list the tensors that its files lack. No pickle or code that comes with it is run."""
    model, report = auto_class.from_pretrained(
        source, trust_remote_code=False, use_safetensors=True, output_loading_info=True, **options
    )
    return model, sorted(report["missing_keys"])


def loading(given: str, kind: str) -> AbstractContextManager[None]:
    """Load `given` quietly, and report any error as its not being a model of this `kind`."""
    return quietly(
        lambda error: (
            f"{given}: cannot be loaded as {kind} ({cause(error)}). Check that it "
            "holds the model and its processor, as `save_pretrained` writes them."
        )
    )


@contextmanager
def quietly(explain: Callable[[Exception], str]) -> Iterator[None]:
    """Hide the library's bars and notices, and turn its many kinds of error into an `InputError`."""
    verbosity, has_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(explain(error)) from error
    finally:
        logging.set_verbosity(verbosity)
        if has_bars:
            logging.enable_progress_bar()


def cause(error: Exception) -> str:
    """An error's type and first line."""
    return f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0][:200]}"
