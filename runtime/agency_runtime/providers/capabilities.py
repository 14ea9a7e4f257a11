"""What the price table and the settings say that a model can do."""

from .catalog import Entry
from .model import ModelInfo
from .names import find_model, split_name
from .pricing import has_price
from .routes import is_decision, own_price
from .settings import ProviderSettings

_TEXT_ENDINGS = ("/json", "+json", "/xml", "+xml", "yaml", "/toml", "/javascript", "/sql", "/x-sh")
_NO_BINARY_FILES = ("anthropic", "azure", "openai")


def describe_model(model: str, provider: str | None, settings: ProviderSettings) -> ModelInfo:
    entry = find_model(model, provider)
    prices = own_price(settings, model, provider) or entry
    provider = split_name(model, provider)[0]
    decision = is_decision(provider, entry)
    takes = {kind: taken and not decision for kind, taken in attachment_support(entry).items()}
    return ModelInfo(
        priced=has_price(prices),
        vision=takes["image"],
        pdf=takes["pdf"],
        binary=takes["binary"],
        audio=takes["audio"],
        decision=decision,
        provider=provider,
        context_window=entry.get("max_input_tokens"),
        max_output=entry.get("max_output_tokens"),
        prices=prices,
    )


def file_kind(mime_type: str) -> str:
    """`pdf`, `text` or `binary`."""
    if mime_type == "application/pdf":
        return "pdf"
    is_text = mime_type.startswith("text/") or mime_type.endswith(_TEXT_ENDINGS)
    return "text" if is_text else "binary"


def attachment_support(entry: Entry) -> dict[str, bool]:
    """Whether it takes an `image`, a `pdf`, a `binary` file and `audio`: yes, if unknown."""
    if not any(field.startswith("supports_") for field in entry):
        return {"image": True, "pdf": True, "binary": True, "audio": True}
    vision = bool(entry.get("supports_vision"))
    refuses_binary = entry.get("litellm_provider") in _NO_BINARY_FILES
    return {
        "image": vision,
        "pdf": bool(entry.get("supports_pdf_input", vision)),
        "binary": vision and (entry.get("mode") == "responses" or not refuses_binary),
        "audio": bool(entry.get("supports_audio_input")),
    }
