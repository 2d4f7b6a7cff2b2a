"""Who decides whether passages support a clause: a local entailment model, or a chat model."""

import logging
import re
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from cited_report import prompts
from cited_report.clauses import HAN, word_count
from cited_report.passages import coverage, lacks_a_name, lacks_a_number
from skillsurface import models
from skillsurface.errors import ProviderError, SettingsError, import_extra

log = logging.getLogger(__name__)

Entailment = Literal["supported", "unsupported", "unreadable"]

LOCAL = "local"
DEFAULT_ENTAILMENT_MODEL = "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7"

# In log-odds of entailment. Chosen on WiCE's dev claims with the default model.
COVERAGE_WEIGHT = 10.0
MISSING_NUMBER = 5.0
MISSING_NAME = 3.0
THRESHOLD = 4.0


class Checker(Protocol):
    @property
    def name(self) -> str: ...

    def check(self, statement: str, sentence: str, passages: str) -> Entailment:
        """`sentence` is what the statement was cut from, for context."""


def open_checker(name: str, base_url: str | None = None) -> Checker:
    provider, _, model = name.partition(":")
    if provider != LOCAL:
        return ChatChecker(models.connect(name, base_url))
    if base_url:
        raise SettingsError("--checker-base-url is for a chat model: add --checker openai:NAME.")
    return LocalChecker(EntailmentModel(model or DEFAULT_ENTAILMENT_MODEL))


@dataclass(frozen=True)
class ChatChecker:
    model: models.ChatModel

    @property
    def name(self) -> str:
        return self.model.name

    def check(self, statement: str, sentence: str, passages: str) -> Entailment:
        parts = {"passages": passages, "sentence": sentence, "clause": statement}
        request = "\n\n".join(prompts.quoted(name, text) for name, text in parts.items())
        request += "\n\nSUPPORTED, UNSUPPORTED or UNREADABLE?"
        labels: dict[str, Entailment] = {
            "supported": "supported",
            "unsupported": "unsupported",
            "not supported": "unsupported",
            "partly supported": "unsupported",
            "partially supported": "unsupported",
            "unreadable": "unreadable",
        }
        # Only a label that opens a line counts: "I doubt that it is supported" is none.
        opening = re.compile(rf"^\W*(?:(?:verdict|answer)\W+)?({'|'.join(labels)})\b", re.MULTILINE)
        for _ in range(2):
            reply = models.ask(self.model, prompts.CHECKER, request).text
            if len(given := {labels[word] for word in opening.findall(reply.casefold())}) == 1:
                return given.pop()
        raise ProviderError(f"{self.name} gave no verdict: {reply[:80]!r}")


class EntailmentModel:
    """Any Hugging Face classifier with an "entailment" label, by name or from a folder."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._torch = import_extra("torch", "sentence-transformers")
        self._tokenizer, self._model = _load(name)
        labels = {label.casefold(): int(index) for index, label in self._model.config.id2label.items()}
        if "entailment" not in labels:
            raise SettingsError(f"{name} is not an entailment model: its labels are {', '.join(labels)}.")
        self._entailment = labels["entailment"]
        self._device = "cuda" if self._torch.cuda.is_available() else "cpu"
        # bfloat16 is faster where the processor has it, and far slower where it is emulated.
        native = self._device == "cpu" and getattr(self._torch.cpu, "_is_avx512_bf16_supported", bool)()
        self._model.to(self._device, self._torch.bfloat16 if native else self._torch.float32).eval()

    def log_odds(self, premise: str, hypothesis: str) -> float:
        inputs = self._tokenizer(premise, hypothesis, truncation=True, max_length=512, return_tensors="pt")
        with self._torch.inference_mode():
            shares = self._model(**inputs.to(self._device)).logits[0].cpu().double().softmax(0)
        return float(shares[self._entailment].logit(1e-9))


def _load(name: str) -> tuple[Any, Any]:
    transformers = import_extra("transformers", "sentence-transformers")
    transformers.utils.logging.disable_progress_bar()

    def load(**options: bool) -> tuple[Any, Any]:
        model = transformers.AutoModelForSequenceClassification.from_pretrained(name, **options)
        return transformers.AutoTokenizer.from_pretrained(name, **options), model

    try:
        return load(local_files_only=True)
    except (OSError, ValueError):
        log.warning("Downloading %s. This happens once.", name)
    try:
        return load()
    except Exception as error:  # the hub's errors share no root with those of its HTTP client
        raise SettingsError(f"The checker {name!r} cannot be loaded: {error}") from error


@dataclass(frozen=True)
class LocalChecker:
    """Entailment, steadied by words: a small model overlooks a wrong name, and words overlook a "not"."""

    model: EntailmentModel

    @property
    def name(self) -> str:
        return f"{LOCAL}:{self.model.name}"

    def check(self, statement: str, sentence: str, passages: str) -> Entailment:
        score = self.model.log_odds(passages, statement) + word_evidence(statement, passages)
        return "supported" if score >= THRESHOLD else "unsupported"


def word_evidence(statement: str, passages: str) -> float:
    penalty = MISSING_NUMBER * lacks_a_number(statement, passages)
    if _is_chinese(statement) != _is_chinese(passages):  # words say nothing: the model decides alone
        return THRESHOLD - penalty
    penalty += MISSING_NAME * lacks_a_name(statement, passages)
    return COVERAGE_WEIGHT * coverage(statement, passages) - penalty


def _is_chinese(text: str) -> bool:
    return len(HAN.findall(text)) * 2 > word_count(text)
