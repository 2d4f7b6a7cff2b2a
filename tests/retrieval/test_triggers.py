"""Triggers claim the tasks that are like one of them, and no others."""

import pytest

from skillsurface import Router
from skillsurface.settings import DEFAULT_ENCODER

REQUESTS = [
    "Export last month's orders from the shop into a ledger for the accountant",
    "The invoice totals look wrong after we changed the currency of two customers",
    "Send a reminder to each client whose payment is overdue by more than a week",
    "Draw a chart of revenue by region, and add it to the quarterly report",
]


def router_with(triggers, encoder):
    rows = [
        {"name": "books", "description": "Keeps the company's accounts.", "triggers": triggers},
        {"name": "garden", "description": "Plans what to plant in a garden."},
    ]
    return Router.from_skills(rows, encoder=encoder)


@pytest.mark.parametrize("encoder", [DEFAULT_ENCODER, "none"])
def test_stray_words_from_many_triggers_take_no_task(encoder):
    router = router_with(REQUESTS, encoder)
    task = "Draw the garden for next month, send it to my client and remind me in a week if it looks wrong"
    assert router.route(task).ranked[0].id == "garden"
    assert router.route("draw my client a shop that looks wrong").selected == ()
    assert router.route("send a reminder to clients whose payment is overdue").selected == ("books",)


@pytest.mark.parametrize("between", ["\n", ", ", "、"])
def test_a_list_on_one_line_counts_as_its_items(between):
    router = router_with(between.join(["close the month", "chase debtors", "file VAT", "payroll"]), "none")
    assert router.route("chase debtors").selected == ("books",)
