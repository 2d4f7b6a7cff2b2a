"""What `evolve` says at the end of a run."""

from pathlib import Path

import pytest

from skillsurface.cli.evolve import _print_summary
from skillsurface.evaluation import paired_difference
from skillsurface.evolve.results import BeforeAfter, EvolveSummary


def compared(before, after):
    difference = paired_difference({"a": after[:1], "b": after[1:]}, {"a": before[:1], "b": before[1:]})
    return BeforeAfter(sum(before) / 2, sum(after) / 2, difference)


@pytest.mark.parametrize(("after", "warned"), [([0, 0], True), ([1, 0], False), ([1, 1], False)])
def test_a_loss_on_the_test_tasks_is_a_warning(capsys, after, warned):
    summary = EvolveSummary(
        objective="routing",
        notes=(),
        executor="router",
        retrieval="full",
        wiki=True,
        tasks={},
        rounds=1,
        verdicts={"accepted": 1},
        perfect=False,
        evolved=["wine"],
        validation=compared([0, 0], [1, 0]),
        test=compared([1, 0], after),
        spent=[],
        optimiser_tokens=0,
    )
    _print_summary(summary, Path("run"))
    output = capsys.readouterr()
    assert ("fewer test tasks" in output.err) == warned
    assert "tokens" not in output.out
