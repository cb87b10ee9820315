"""Check images, and convert those that a provider would refuse."""

import base64
import io
import warnings

from segue.conversation.model import Image

FORMATS = {"PNG": "image/png", "JPEG": "image/jpeg", "GIF": "image/gif", "WEBP": "image/webp"}
CONVERTED_FORMATS = ("BMP", "TIFF")  # readable, but refused by providers
MAX_SIDE = 2000  # Anthropic's limit once a request has more than 20 images, which any conversation may reach
MAX_BYTES = 3_700_000  # 5 MB in base64
SMALL_BYTES = 100_000  # a redrawn image may always grow to this size


def from_url(url: object) -> Image | None:
    """Return the image in a `data:` URL, or None for any other value."""
    if not isinstance(url, str) or not url.startswith("data:"):
        return None
    header, _, data = url.partition(",")
    media_type, _, _ = header.removeprefix("data:").partition(";")
    return Image(media_type=media_type, data=data)


def to_url(image: Image) -> str:
    """Return an image as a `data:` URL."""
    return f"data:{image.media_type};base64,{image.data}"


def valid_image(image: Image, refused_types: tuple[str, ...] = ()) -> tuple[Image, bool] | None:
    """Return the image in a form that the target accepts, and whether it had to be redrawn.

    The media type is corrected to match the data, and an image of the `refused_types` is redrawn.
    Returns None if the data is not an image.
    """
    from PIL import Image as Pillow

    try:
        original = base64.b64decode(image.data)
        with warnings.catch_warnings(action="error", category=Pillow.DecompressionBombWarning):
            picture = Pillow.open(io.BytesIO(original), formats=[*FORMATS, *CONVERTED_FORMATS])
            picture.load()
    except Exception:  # decoders raise many kinds of error on bytes that are not what they claim
        return None

    is_small_enough = max(picture.size) <= MAX_SIDE and len(original) <= MAX_BYTES
    if picture.format in FORMATS and FORMATS[picture.format] not in refused_types and is_small_enough:
        return _encoded(original, picture.format), False

    picture.thumbnail((MAX_SIDE, MAX_SIDE))
    png = io.BytesIO()
    picture.convert("RGBA").save(png, "PNG")
    # The image must not grow much, since the request's total size was checked on the originals.
    size_limit = min(MAX_BYTES, max(len(original), SMALL_BYTES))
    if png.tell() <= size_limit:
        return _encoded(png.getvalue(), "PNG"), True

    jpeg = io.BytesIO()
    picture.convert("RGB").save(jpeg, "JPEG")
    return _encoded(jpeg.getvalue(), "JPEG"), True


def _encoded(content: bytes, format: str) -> Image:
    return Image(media_type=FORMATS[format], data=base64.b64encode(content).decode())
