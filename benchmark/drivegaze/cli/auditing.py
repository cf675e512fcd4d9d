from collections.abc import Callable

VERBS: tuple[Callable[..., None], ...] = ()
