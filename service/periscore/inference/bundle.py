"""A model bundle: an ONNX graph and its manifest, in a folder."""

import json
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Self

from pydantic import ValidationError

from periscore.errors import PeriscoreError
from periscore.files import replacing
from periscore.inference.manifest import FORMAT_VERSION, Manifest

GRAPH, MANIFEST = "model.onnx", "manifest.json"


class BundleError(PeriscoreError):
    """A bundle is absent, damaged or too new."""


@dataclass(frozen=True)
class Bundle:
    graph: bytes
    manifest_json: bytes
    origin: str

    @classmethod
    def read(cls, folder: Path) -> Self:
        try:
            return cls((folder / GRAPH).read_bytes(), (folder / MANIFEST).read_bytes(), str(folder))
        except OSError as error:
            reason = f"cannot read {error.filename} ({error.strerror})"
            raise BundleError(f"{folder} is not a model bundle: {reason}") from None

    @cached_property
    def id(self) -> str:
        """Names the content: the manifest holds the graph's checksum."""
        return sha256(self.manifest_json).hexdigest()[:12]

    @cached_property
    def manifest(self) -> Manifest:
        try:
            document = json.loads(self.manifest_json)
            if (version := document["format_version"]) > FORMAT_VERSION:
                raise BundleError(
                    f"{self.origin} has bundle format {version}, and this release reads formats "
                    f"up to {FORMAT_VERSION}. Upgrade Periscore."
                )
            manifest = Manifest.model_validate(document)
        except ValidationError as error:
            field = ".".join(map(str, error.errors()[0]["loc"]))
            raise BundleError(f"{self.origin}: {MANIFEST} is damaged at {field}") from None
        except (ValueError, KeyError, TypeError):
            raise BundleError(f"{self.origin}: {MANIFEST} is damaged") from None
        if sha256(self.graph).hexdigest() != manifest.sha256:
            raise BundleError(f"{self.origin}: {GRAPH} does not match the checksum in {MANIFEST}")
        return manifest

    def write(self, folder: Path) -> None:
        check_replaceable(folder)
        with replacing(folder) as draft:
            draft.mkdir()
            (draft / GRAPH).write_bytes(self.graph)
            (draft / MANIFEST).write_bytes(self.manifest_json)


def check_replaceable(folder: Path) -> None:
    """Writing a bundle replaces its folder, so the folder may hold nothing else."""
    if folder.exists() and (
        not folder.is_dir() or any(path.name not in (GRAPH, MANIFEST) for path in folder.iterdir())
    ):
        raise BundleError(f"{folder} exists and is not just a model bundle. Choose another folder.")
