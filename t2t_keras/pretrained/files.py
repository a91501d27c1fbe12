"""Fetches a pretrained model's files from a folder or from the Hugging Face Hub."""

import functools
import json
import os
from pathlib import Path
from typing import Any

import huggingface_hub
from huggingface_hub import errors as hub_errors
from sentencepiece import SentencePieceProcessor

from t2t_keras.errors import UserError, one_line


class Files:
    """Gives access to a pretrained model's files, downloading only those that are asked for."""

    def __init__(self, name: str) -> None:
        self.name, self._is_folder = name, os.path.isdir(name)
        self.find = functools.cache(self._find)  # Each look-up on the Hub is a request.
        if not self._is_folder and (os.path.exists(name) or name.startswith((".", "/", "~"))):
            raise UserError(f"{name} is not a folder; give the folder that holds config.json")

    @functools.cached_property
    def _unreachable(self) -> Exception | None:
        """Returns the error if the Hub is unreachable. A download would retry for half a minute."""
        try:
            huggingface_hub.get_hf_file_metadata(
                huggingface_hub.hf_hub_url(self.name, "config.json")
            )
        except (hub_errors.HfHubHTTPError, hub_errors.HFValidationError):
            return None
        except Exception as error:
            return error
        return None

    def _find(self, file: str) -> str | None:
        """Returns the local path of `file`, or None if the model has no such file."""
        if self._is_folder:
            return path if os.path.isfile(path := os.path.join(self.name, file)) else None
        try:
            offline = self._unreachable is not None
            return str(huggingface_hub.hf_hub_download(self.name, file, local_files_only=offline))
        except (hub_errors.RepositoryNotFoundError, hub_errors.HFValidationError):
            raise self._unknown() from None
        except hub_errors.LocalEntryNotFoundError as error:
            if self._unreachable and not huggingface_hub.try_to_load_from_cache(self.name, file):
                raise self._failed(self._unreachable) from None
            if self._unreachable:
                return None  # An earlier download found that the model has no such file.
            status = getattr(getattr(error.__cause__, "response", None), "status_code", None)
            if status == 404 and file != "config.json":
                return None  # A mirror of the Hub may not say that only the file is missing.
            raise self._unknown() if status in (401, 403, 404) else self._failed(error) from None
        except hub_errors.EntryNotFoundError:
            return None
        except Exception as error:  # The Hub's client passes on whatever its transport raises.
            raise self._failed(error) from None

    def path(self, file: str) -> str:
        if path := self.find(file):
            return path
        raise UserError(
            f"{self.name} has no {file}; give a model as `save_pretrained` writes it, "
            "with its tokenizer"
        )

    def read(self, file: str) -> bytes:
        try:
            return Path(self.path(file)).read_bytes()
        except OSError as error:
            raise UserError(f"cannot read {error.filename}: {error.strerror}") from None

    def json(self, file: str, optional: bool = False) -> dict[str, Any]:
        if optional and not self.find(file):
            return {}
        content = self.read(file)
        try:
            return {**json.loads(content)}
        except (ValueError, TypeError):
            raise self.damaged(file) from None

    def sentencepiece(self, file: str) -> bytes:
        proto = self.read(file)
        try:
            SentencePieceProcessor(model_proto=proto).encode("Fails unless the model parses.")
        except (RuntimeError, ValueError):
            raise self.damaged(file) from None
        return proto

    def damaged(self, file: str) -> UserError:
        return UserError(
            f"{file} of {self.name} is damaged, or is only a Git LFS pointer; fetch it again"
        )

    def _unknown(self) -> UserError:
        return UserError(
            f"{self.name} is neither a folder nor a model that Hugging Face lets us read; "
            "check its name, and for a private model set HF_TOKEN"
        )

    def _failed(self, error: BaseException) -> UserError:
        return UserError(
            f"cannot download {self.name} ({one_line(error.__cause__ or error):.120}); "
            "check the network, or download it elsewhere and give its folder"
        )
