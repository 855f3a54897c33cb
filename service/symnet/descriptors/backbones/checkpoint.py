"""A published network's files, from a directory or from the Hugging Face hub."""

import json
from pathlib import Path

from symnet.descriptors.backbones.architecture import Json
from symnet.errors import RecipeError
from symnet.messages import format_name

HUB_TIMEOUT_SECONDS = 5


def read_json(weights: str, filename: str) -> Json | None:
    path = find_file(weights, filename)
    return dict(json.loads(path.read_bytes())) if path else None


def find_file(weights: str, filename: str) -> Path | None:
    """A file of the directory or hub repository `weights`, or None if it has no such file.

    The hub is contacted only for a file that its cache knows nothing of.
    """
    if (directory := Path(weights).expanduser()).is_dir():
        return path if (path := directory / filename).is_file() else None

    import huggingface_hub as hub
    from huggingface_hub.errors import RemoteEntryNotFoundError

    try:
        if cached := hub.try_to_load_from_cache(weights, filename):
            return Path(cached) if isinstance(cached, str) else None
        # Offline, a download retries for half a minute. This request fails at once.
        url = hub.hf_hub_url(weights, "config.json")
        hub.get_hf_file_metadata(url, timeout=HUB_TIMEOUT_SECONDS)
        return Path(hub.hf_hub_download(weights, filename))
    except RemoteEntryNotFoundError:
        return None
    except Exception as error:  # Those of the hub's HTTP client have no narrower base class.
        cause = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
        raise RecipeError(
            f"{format_name(weights)} is not a directory, and cannot be downloaded from the "
            f"Hugging Face hub: {cause}."
        ) from None
