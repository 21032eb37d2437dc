"""The models that answer when nothing else can. Back ends are imported only when they are chosen."""

import os
from typing import Any

from dreamenv.core.errors import InputError
from dreamenv.core.files import validate
from dreamenv.core.protocols import Model
from dreamenv.models.embedded import EmbeddedModel
from dreamenv.models.endpoint import EndpointModel
from dreamenv.models.scripted import ScriptedModel
from dreamenv.models.settings import Settings

__all__ = ["EmbeddedModel", "EndpointModel", "ScriptedModel", "Settings", "open_model"]


def open_model(name: str | None = None, base_url: str | None = None, **settings: Any) -> Model:
    """An endpoint if there is a base URL, else an embedded model. The environment fills in what is not given."""
    name = name or os.environ.get("DREAMENV_MODEL")
    base_url = base_url or os.environ.get("DREAMENV_BASE_URL")
    chosen = validate(Settings, {key: value for key, value in settings.items() if value is not None}, "model settings")
    if not base_url:
        return EmbeddedModel(name, chosen)
    if not name:
        raise InputError("An endpoint needs the name of its model. Pass --model NAME or set DREAMENV_MODEL.")
    return EndpointModel(name, base_url, os.environ.get("DREAMENV_API_KEY"), chosen)
