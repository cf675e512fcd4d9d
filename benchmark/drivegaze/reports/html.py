"""What the self-contained HTML pages share: their frame, style sheet and content security policy."""

from base64 import b64encode
from collections.abc import Sequence
from hashlib import sha256
from io import BytesIO
from typing import Any

import numpy as np
from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from PIL import Image


def render(package: str, template: str, scripts: Sequence[str] = (), **values: Any) -> str:
    """Fill a template that extends `page.html`. Every value is escaped.

    The template and the `scripts` lie in the `templates` folder of `package`, or in this package's.
    """
    loader = ChoiceLoader([PackageLoader(package), PackageLoader(__package__)])
    environment = Environment(
        loader=loader,
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    style, *sources = (loader.get_source(environment, name)[0] for name in ("pages.css", *scripts))
    script = "\n".join(['"use strict";', *sources]) if sources else ""
    policy = (
        f"default-src 'none'; style-src {_hash(style)}; {f'script-src {_hash(script)}; ' * bool(script)}"
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
    return environment.get_template(template).render(
        values, style=Markup(style), script=Markup(script), policy=policy
    )


def _hash(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"


def jpeg_address(picture: np.ndarray) -> str:
    """RGB bytes as a `data:` address."""
    return image_address(Image.fromarray(picture), "jpeg", quality=80)


def image_address(image: Image.Image, kind: str, **settings: Any) -> str:
    """An image as a `data:` address, in the format `kind` with Pillow's `settings`."""
    image.save(encoded := BytesIO(), kind, **settings)
    return f"data:image/{kind};base64,{b64encode(encoded.getvalue()).decode()}"
