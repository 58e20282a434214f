"""Where a study's files are: beside the study file, under PETIL_DATA, or at a pinned address."""

import hashlib
import os
from pathlib import Path

lazy import pooch  # slow to import, and rarely needed

from ..errors import InputError
from ..schema import Source


def sha256(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(2**20):
            digest.update(block)
    return digest.hexdigest()


def locate(source: Source, folder: Path) -> Path:
    """The local file for a source, downloaded first if need be."""
    local = os.environ.get("PETIL_DATA")
    if source.url and not local:
        return _download(source.url, source)
    path = (Path(local) if source.url and local else folder) / Path(source.path).expanduser()
    if not path.is_file():
        fix = "Put it there, or unset PETIL_DATA to download it" if source.url else "Correct the path"
        raise InputError(f"There is no file {path}. {fix}.")
    if source.sha256 and sha256(path) != source.sha256.lower():
        raise InputError(f"{path} does not have the SHA-256 that the study file pins. Fetch a fresh copy.")
    return path


def _download(url: str, source: Source) -> Path:
    pooch.get_logger().setLevel("WARNING")
    name = f"{str(source.sha256)[:12]}-{Path(source.path).name}"
    try:
        return Path(pooch.retrieve(url, f"sha256:{source.sha256}", name, pooch.os_cache("petil") / "data"))
    except OSError as error:
        raise InputError(
            f"Could not download {url} ({type(error).__name__}). Check the connection, or save the file "
            f"as {source.path} in a folder and set PETIL_DATA to that folder."
        ) from None
    except ValueError:
        raise InputError(
            f"The file at {url} does not have the SHA-256 that the study file pins, so it was discarded."
        ) from None
