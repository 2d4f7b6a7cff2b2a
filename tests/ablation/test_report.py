"""The HTML report, in a real browser."""

import itertools
import math
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from support.ablation import choose, request_of, wise
from support.folders import write_skill
from support.provider import Answer, Provider, call

HOSTILE = '</script></pre><img src="x" onerror="document.title=1">'


def misled_when_inline(request):
    if "rep" not in request_of(request) or "### video" not in request.system:
        return wise(request)
    if request.tool_results:
        return choose("video")
    return Answer(HOSTILE, call("load_skill", skill="video", why=HOSTILE).calls)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        yield browser


@pytest.fixture
def page(browser):
    with browser.new_page(viewport={"width": 390, "height": 800}) as page:
        yield page


def test_a_reader_goes_from_the_grid_to_a_trace_and_all_text_stays_text(page, bench, tmp_path):
    bench.add_skill("markup", f"Writes {HOSTILE}")
    bench.edit_suite("sales call", "sales call <img src=x>")
    with Provider(respond=misled_when_inline) as provider:
        bench.ablate("--mode", "default,all-off", "--trials", "2", provider=provider)
    alone = shutil.move(bench.out / "report.html", tmp_path / "alone.html")
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error.message))
    page.goto(alone.as_uri())

    expect(page.locator("svg .point")).to_have_count(2)
    expect(page.locator("a.square:visible")).to_have_count(8)
    page.get_by_label("Hide tasks").check()
    expect(page.locator("a.square:visible")).to_have_text(["video", "coach"])

    page.locator("a.square.misroute").click()
    panel = page.locator("aside:visible")
    expect(panel).to_contain_text("Expected: coach (listed)")
    expect(panel).to_contain_text("Chose video (inline)")
    expect(panel.locator(".steps blockquote")).to_have_text([HOSTILE] * 2)
    expect(panel.locator(".call").first).to_contain_text("</script></pre><img")
    panel.get_by_text("System prompt").click()
    expect(panel.locator("pre").first).not_to_be_empty()
    assert panel.locator("pre").first.text_content() == (bench.out / bench.records()[0]["system"]).read_text(
        "utf-8"
    )
    panel.get_by_role("link", name="all-off").click()
    expect(panel).to_contain_text("Chose coach (listed)")
    page.keyboard.press("Escape")
    expect(panel).to_have_count(0)

    expect(page.locator("h1")).to_contain_text("all-off did best, with 100% of 4 tasks")
    expect(page.locator(".misses tbody tr")).to_contain_text(["The wrong skill was inline"])
    page.locator(".misses").get_by_role("link", name="default").click()
    expect(panel.locator(".why").first).to_contain_text("rank 1, confidence 0.")
    page.keyboard.press("Escape")

    page.locator("#accuracy").get_by_role("link", name="coach").click()
    expect(panel).to_contain_text("Chose video (inline) · committed")
    panel.get_by_text("The planner's tools").click()
    expect(panel.locator("details[open] pre").last).to_contain_text("Request: {task}")

    assert page.locator("img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert (requests, errors) == ([alone.as_uri()], [])


def test_each_budget_and_size_has_a_chart_whose_labels_can_be_read(page, bench):
    bench.ablate("--budget", "8000", "--budget", "9000", "--size", "2", "--size", "3", "--encoder", "none")
    page.goto((bench.out / "report.html").as_uri())
    expect(page.locator("figcaption")).to_have_text(
        [f"budget={budget} size={size}" for size in (2, 3) for budget in (8000, 9000)]
    )
    boxes = [label.bounding_box() for label in page.locator("figure").last.locator(".point text").all()]
    assert len(boxes) == 6
    letter_height = 8  # 12 px, at two thirds on a phone
    for left, right in itertools.combinations(sorted(boxes, key=lambda box: box["x"]), 2):
        assert left["x"] + left["width"] <= right["x"] or abs(left["y"] - right["y"]) > letter_height
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_arms_stay_apart_on_the_chart_beside_one_that_inlines_a_large_library(page, bench):
    write_skill(bench.skills, "atlas", "Names every river.", "The river runs on. " * 5_000)
    bench.ablate("--mode", "all-on,all-off,retrieval", "--encoder", "none")
    page.goto((bench.out / "report.html").as_uri())
    expect(page.locator("svg")).to_contain_text("(log scale)")
    listed, retrieved, inlined = (
        float(page.locator(f".point.{mode} circle").get_attribute("cx"))
        for mode in ("all-off", "retrieval", "all-on")
    )
    tokens = {arm["arm"]: arm["total_tokens"] for arm in bench.summary()["arms"]}
    assert (retrieved - listed) / (inlined - listed) == pytest.approx(
        math.log(tokens["retrieval"] / tokens["all-off"], tokens["all-on"] / tokens["all-off"]), abs=0.001
    )
