"""A short, seeded run of the compiler's and the formatter's fuzz targets, without atheris."""

from random import Random

import pytest

from fuzz.editing import check_formatting
from fuzz.mutations import mutate, sample_programs
from fuzz.outcomes import check_outcome


@pytest.mark.parametrize("seed", range(4))
def test_a_mutated_program_gives_a_diagnostic_or_sound_python(seed):
    random, samples = Random(seed), sample_programs()
    for _ in range(75):
        source = mutate(random.choice(samples), samples, random)
        try:
            check_outcome(source)
            check_formatting(source)
        except Exception as problem:
            problem.add_note(source)
            raise
