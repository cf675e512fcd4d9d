"""What the self-contained HTML pages share."""

from base64 import b64encode
from io import BytesIO
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image


def render(package: str, template: str, **values: Any) -> str:
    """Fill a file of the package's `templates` folder. Every value is escaped."""
    environment = Environment(
        loader=PackageLoader(package),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    return environment.get_template(template).render(values)


def jpeg_address(picture: np.ndarray, most: int | None = None) -> str:
    """RGB bytes as a `data:` address, shrunk to at most `most` pixels a side."""
    image, encoded = Image.fromarray(picture), BytesIO()
    if most:
        image.thumbnail((most, most))
    image.save(encoded, "JPEG", quality=90)
    return f"data:image/jpeg;base64,{b64encode(encoded.getvalue()).decode()}"
