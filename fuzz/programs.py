"""Running atheris on programs, which it mutates by their tokens."""

import sys
from collections.abc import Callable
from random import Random

import atheris

from fuzz.mutations import mutate, sample_programs

_SAMPLES = sample_programs()


def mutate_one(data: bytes, max_size: int, seed: int) -> bytes:
    random = Random(seed)
    if random.random() < 0.2:
        return atheris.Mutate(data, max_size)
    text = data.decode(errors="replace") if random.random() < 0.9 else random.choice(_SAMPLES)
    return mutate(text, _SAMPLES, random).encode()[:max_size]


def fuzz_programs(check: Callable[[str], None]) -> None:
    def run_one(data: bytes) -> None:
        check(data.decode(errors="replace"))

    defaults = ["-max_len=4096", "-len_control=0", "-timeout=60"]
    atheris.Setup([sys.argv[0], *defaults, *sys.argv[1:]], run_one, custom_mutator=mutate_one)
    atheris.Fuzz()
