"""Any image file as shades of grey."""

import struct
import warnings
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import IO

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from mlptool_trainer.arrays import Array
from mlptool_trainer.data import limits
from mlptool_trainer.errors import MlptoolError

WORKING_SIDE = 640  # larger images are first shrunk to about this
_HEADER = struct.Struct("<2s8xI4xii2xHI20x3I")  # signature, start of the pixels, size, depth, compression, masks
_BITFIELDS = 3


class UnreadableImageError(MlptoolError):
    pass


@cache
def _readable() -> dict[str, str]:
    # EPS is a program, which Pillow would hand to Ghostscript.
    extensions = Image.registered_extensions()
    return {suffix: kind for suffix, kind in extensions.items() if kind in Image.OPEN and kind not in ("EPS", "HDF5")}


def is_image(path: Path) -> bool:
    return path.suffix.lower() in (".bmp", ".png") or path.suffix.lower() in _readable()


def read_grey(file: Path | IO[bytes], name: object) -> Array:
    """Floats from 0 for black to 1 for white, the right way up."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about damaged metadata, and sizes that are checked here
            with Image.open(file, formats=list(dict.fromkeys(["PNG", "BMP", *_readable().values()]))) as image:
                limits.check(name, image.width * image.height, limits.IMAGE_PIXELS, "pixels")
                image.draft(None, (WORKING_SIDE, WORKING_SIDE))
                ImageOps.exif_transpose(image, in_place=True)
                return _to_grey(image)
    except Image.DecompressionBombError as error:
        raise MlptoolError(f"{name}: has more than the limit of {limits.IMAGE_PIXELS:,} pixels") from error
    except (MlptoolError, FileNotFoundError, PermissionError):
        raise
    except Exception as error:  # Pillow's decoders raise nearly anything on damaged files
        with suppress(ValueError):
            if isinstance(file, Path) and (unusual := _read_bitfields(file.read_bytes(), name)):
                return _to_grey(unusual)
        cause = "its format is unknown or it is damaged" if isinstance(error, UnidentifiedImageError) else error
        raise UnreadableImageError(f"{name}: cannot be read as an image ({cause}); save it again as PNG") from error


def _to_grey(image: Image.Image) -> Array:
    factor = -(-max(image.size) // WORKING_SIDE)
    if image.mode == "F" or image.mode.startswith("I"):
        deep = np.asarray(image)
        top = next((top for top in (1, 255) if image.mode in "FI" and deep.max() <= top), 65535)
        grey = np.nan_to_num(deep / np.float32(top)).clip(0, 1) * 255
        planes = [grey, np.where(deep == image.info.get("transparency", -1), 0, 255)]
        image = Image.fromarray(np.stack(planes, axis=-1).round().astype(np.uint8))
    if not image.has_transparency_data:
        return np.asarray(image.convert("L").reduce(factor), np.float32) / 255
    image = image if image.mode in ("LA", "RGBA") else image.convert("RGBA")
    grey, alpha = np.moveaxis(np.asarray(image.convert("LA").reduce(factor), np.float32) / 255, -1, 0)
    # What is drawn in light ink on nothing needs a dark backdrop.
    light_ink = alpha.min() < 0.5 and grey[alpha > 0.5 * alpha.max()].min(initial=1) > 0.6
    return np.asarray(grey * alpha + (0 if light_ink else 1 - alpha), np.float32)


def _read_bitfields(data: bytes, name: object) -> Image.Image | None:
    """A 32-bit BMP file that keeps its colours in unusual bits, which Pillow refuses. None for any other file."""
    if len(data) < _HEADER.size:
        return None
    signature, start, width, height, depth, compression, *masks = _HEADER.unpack_from(data)
    if (signature, depth, compression) != (b"BM", 32, _BITFIELDS) or width <= 0 or not all(masks):
        return None
    limits.check(name, width * abs(height), limits.IMAGE_PIXELS, "pixels")
    pixels = np.frombuffer(data, "<u4", width * abs(height), start).reshape(abs(height), width)
    colours = np.stack([np.rint((pixels & mask) / np.float32(mask / 255)).astype(np.uint8) for mask in masks], axis=-1)
    return Image.fromarray(colours[::-1] if height > 0 else colours)  # a positive height means bottom row first
