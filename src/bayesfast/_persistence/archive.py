"""The container of a model file. Reading it runs no code and allocates in proportion to what the file holds."""

import json
import math
import os
import secrets
import zipfile
from pathlib import Path
from typing import IO, Any

import numpy as np

from bayesfast._persistence.models import ModelDecoder, ModelEncoder
from bayesfast._persistence.version_1 import Version1Decoder
from bayesfast._typing import Array

FORMAT, VERSION = "bayesfast model", 2
MAX_BYTES = 1 << 34
_MAX_JSON_BYTES = 1 << 30
_DECODERS = {1: Version1Decoder, 2: ModelDecoder}
_DOCUMENT = "model.json"


def _member(number: int) -> str:
    return f"arrays/{number}.npy"


def _require_loadable(document: str, encoder: ModelEncoder) -> None:
    """Run the loader itself, since no list of checks could keep up with it."""
    try:
        _require_small_document(len(document))
        ModelDecoder(encoder.arrays, encoder.originals).last_model(json.loads(document)["models"])
    except Exception as error:
        raise ValueError(
            f"This model would not load again, so nothing was written ({type(error).__name__}: {error!s:.300}). "
            "Check any attributes that were assigned to it, or fit it again."
        ) from error


def _require_small_document(size: int) -> None:
    if size > _MAX_JSON_BYTES:
        raise ValueError(f"its JSON is above the limit of {_MAX_JSON_BYTES} bytes")


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a model, or a rule around one, to a file. The path holds the old file or the whole new one, never a part.

    Parameters
    ----------
    model : a bayesfast estimator
    path : str or path

    Raises
    ------
    TypeError
        If the model holds something that only pickle could store, such as another library's classifier.
    ValueError
        If `load` would refuse the file, as when assigned attributes do not fit together.

    Examples
    --------
    >>> import tempfile
    >>> from bayesfast import GaussianNB
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(GaussianNB().fit([[0], [1], [8], [9]], list("aabb")), f"{folder}/model.bf")
    ...     load(f"{folder}/model.bf").predict([[7]]).tolist()
    ['b']
    """
    encoder = ModelEncoder()
    encoder.model(model)
    document = json.dumps({"format": FORMAT, "version": VERSION, "models": encoder.entries}, allow_nan=False)
    _require_loadable(document, encoder)
    target = Path(path).resolve()
    draft = target.with_name(f".{secrets.token_hex(8)}.bayesfast")
    try:
        with draft.open("xb") as file:
            if target.exists():  # replacing a private file must not make it readable
                draft.chmod(target.stat().st_mode & 0o777)
            with zipfile.ZipFile(file, "w") as archive:
                archive.writestr(zipfile.ZipInfo(_DOCUMENT), document)
                for number, array in enumerate(encoder.arrays):
                    with archive.open(zipfile.ZipInfo(_member(number)), "w", force_zip64=True) as member:
                        np.lib.format.write_array(member, array, version=(1, 0), allow_pickle=False)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _read_array(archive: zipfile.ZipFile, number: int) -> Array:
    with archive.open(_member(number)) as member:
        if np.lib.format.read_magic(member) != (1, 0):
            raise ValueError(f"array {number} is not in version 1.0 of NumPy's format")
        shape, _, dtype = np.lib.format.read_array_header_1_0(member)
        size = archive.getinfo(_member(number)).file_size
        if dtype.kind not in "biufSUmM" or min((*shape, dtype.itemsize - 1)) < 0 or max((*shape, 0)) > MAX_BYTES:
            raise ValueError(f"array {number} has the dtype {dtype} and the shape {shape}")
        if math.prod(shape) * dtype.itemsize != size - member.tell():
            raise ValueError(f"array {number} does not have the size that it declares")
    with archive.open(_member(number)) as member:  # reading to the end verifies the checksum
        return np.lib.format.read_array(member, allow_pickle=False).astype(dtype.newbyteorder("="), copy=False)


def _read(file: IO[bytes], size: int) -> tuple[Any, Any]:
    """The file's version, and its model if this release knows that version."""
    with zipfile.ZipFile(file) as archive:
        members = archive.infolist()
        if (
            any(member.compress_type != zipfile.ZIP_STORED for member in members)
            or sum(member.file_size for member in members) > size
        ):
            raise ValueError("its members are compressed, or claim more bytes than it has")
        _require_small_document(archive.getinfo(_DOCUMENT).file_size)
        document = json.loads(archive.read(_DOCUMENT))
        if document["format"] != FORMAT or type(document["version"]) is not int or document["version"] < 1:
            raise ValueError("it does not state this format and a version")
        if document["version"] > VERSION:
            return document["version"], None
        arrays = [_read_array(archive, number) for number in range(len(members) - 1)]
    return document["version"], _DECODERS[document["version"]](arrays).last_model(document["models"])


def load(path: str | os.PathLike[str], *, max_bytes: int = MAX_BYTES) -> Any:
    """Read a model that `save` wrote. It gives the same answers, and can go on with `partial_fit`.

    `save` has an example of both.

    Parameters
    ----------
    path : str or path
    max_bytes : int, default=2**34
        Refuse a larger file.

    Returns
    -------
    model

    Raises
    ------
    ValueError
        If the file is damaged, too large, or from a newer release.
    """
    with open(path, "rb") as file:
        if (size := os.fstat(file.fileno()).st_size) > max_bytes:
            raise ValueError(
                f"{path} has {size} bytes, above the limit of {max_bytes}. If that is right, raise max_bytes."
            )
        try:
            version, model = _read(file, size)
        except Exception as error:  # damage can surface as any error of zipfile, json, NumPy or a constructor
            raise ValueError(
                f"{path} is damaged, or is not a bayesfast model file ({type(error).__name__}: {error!s:.300}). "
                "Restore it, or save the model again."
            ) from error
    if model is None:
        raise ValueError(
            f"{path} has format version {version}, newer than version {VERSION} of this release. Upgrade bayesfast."
        )
    return model
