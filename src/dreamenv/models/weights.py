"""Loading a Hugging Face model, or an adapter together with its base."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import torch
import transformers
from transformers.utils.hub import cached_file

from dreamenv.core.errors import InputError
from dreamenv.core.files import read_json, validate
from dreamenv.models.settings import DEFAULTS_FILE, Defaults, Settings


@dataclass(frozen=True)
class Weights:
    base: str
    revision: str | None
    adapter: Path | None
    settings: Settings
    """What the model was trained for."""

    @classmethod
    def find(cls, name: str, revision: str | None) -> Self:
        def file(called: str) -> Path | None:
            path = cached_file(name, called, revision=revision, _raise_exceptions_for_missing_entries=False)
            return Path(path) if path else None

        settings = Settings()
        if defaults := file(DEFAULTS_FILE):
            settings = validate(Defaults, read_json(defaults), str(defaults)).settings
        if not (adapter := file("adapter_config.json")):
            return cls(name, revision, None, settings)
        file("adapter_model.safetensors")  # fetched into the same folder
        config = read_json(adapter)
        base = config.get("base_model_name_or_path") if isinstance(config, dict) else None
        if not base or (Path(base).is_absolute() and not Path(base).is_dir()):
            raise InputError(f"{adapter}: there is no base model at {base}. Correct base_model_name_or_path.")
        return cls(base, config.get("revision"), adapter.parent, settings)

    def tokenizer(self) -> Any:
        return transformers.AutoTokenizer.from_pretrained(self.base, revision=self.revision, trust_remote_code=False)

    def network(self, dtype: str, *, merge: bool = True) -> Any:
        """With `merge` the adapter is folded into the weights. Without, it can be trained further."""
        if not sys.stderr.isatty():
            transformers.utils.logging.disable_progress_bar()
        network: Any = transformers.AutoModelForCausalLM.from_pretrained(
            self.base, revision=self.revision, dtype=dtype, trust_remote_code=False
        )
        if not self.adapter:
            return network
        from peft import PeftModel

        network = PeftModel.from_pretrained(network, str(self.adapter), is_trainable=not merge, torch_device="cpu")
        return network.merge_and_unload() if merge else network


def best_device() -> str:
    return "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"


def has_bfloat16(device: str) -> bool:
    """Without hardware for it, bfloat16 is emulated and far slower than float32."""
    if device.startswith("cuda"):
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    features = torch.cpu.get_capabilities()
    return device != "cpu" or bool(features.get("avx512_bf16") or features.get("amx_bf16"))
