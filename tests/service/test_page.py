import contextlib
import shutil
import threading

import pytest

from skillsurface.live import folders, open_live
from skillsurface.service.app import create_app
from skillsurface.service.guards import Access
from skillsurface.service.state import Service
from skillsurface.settings import load_settings
from support.folders import write_file, write_skill
from support.http_contract import TRIM, write_library
from support.serving import eventually, running, serving

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=30_000)

MARKUP = "<img src=x onerror=alert(1)></pre><script>alert(2)</script>"
INVOICE = "invoice-reader"
QUICK_TIMERS = "const wait = setTimeout; window.setTimeout = (action, ms) => wait(action, Math.min(ms, 250));"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not installed")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = write_library(tmp_path_factory.mktemp("page") / "skills")
    write_skill(root, "by-hand", "Rotates the signing keys.", keys="disable-model-invocation: true")
    return root


@pytest.fixture(scope="module")
def live(root):
    return open_live(load_settings(skills=[root]))


@pytest.fixture(scope="module")
def client(live):
    with serving(live) as client:
        yield client


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """A client of 343 skills, whose names fit the budget and whose descriptions do not."""
    root = write_library(tmp_path_factory.mktemp("large") / "skills")
    for number in range(335):
        write_skill(
            root, f"chore-{number}", f"Tidies shelf {number}. " + "It sweeps and dusts. " * 16, "Go. " * 60
        )
    with serving(open_live(load_settings(skills=[root], encoder="none"))) as client:
        yield client


@pytest.fixture
def page(browser):
    page, faults = browser.new_page(viewport={"width": 1280, "height": 800}), []
    page.add_init_script(QUICK_TIMERS)
    page.on("pageerror", lambda error: faults.append(error.message))
    page.on("console", lambda said: "Content Security" in said.text and faults.append(said.text))
    page.on("request", lambda sent: sent.url.startswith("http://127.0.0.1:") or faults.append(sent.url))
    yield page
    page.close()
    assert faults == []


@pytest.fixture
def added(root, live):
    """A folder for a test's own skills."""
    version = live.router.library.version
    yield root / "added"
    shutil.rmtree(root / "added")
    eventually(lambda: live.router.library.version == version and not errors(live))


@pytest.fixture
def marks(live, client):
    yield lambda: [(mark.prompt, mark.label) for mark in live.feedback()]
    for mark in live.feedback():
        live.withdraw_feedback(mark.id)
    eventually(lambda: live.router.rank(TRIM).selected == ("video-trim",))


def errors(live):
    return [fault for fault in live.router.library.diagnostics if fault.level == "error"]


def visit(page, client, task=TRIM):
    page.goto(str(client.base_url))
    page.fill("#task", task)
    expect(picks(page)).to_have_text(["video-trim"])


def picks(page):
    return page.locator("#verdict .id")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def choose(page, value):
    page.locator(f"label:has([value={value}])").click()


def act_on(page, skill, action):
    page.fill("#search", skill)
    press(page, f"{action} {skill}")


def tab_to(page, name, key="Tab"):
    for _ in range(40):
        page.keyboard.press(key)
        if name in page.evaluate("[document.activeElement].flatMap(n => [n.id, n.name, n.ariaLabel])"):
            return
    pytest.fail(f"{name} cannot be reached by keyboard")


def test_the_whole_page_by_keyboard(page, client, marks):
    page.goto(str(client.base_url))
    expect(page.locator("#verdict")).to_contain_text("With no task")
    page.keyboard.insert_text(TRIM)
    tab_to(page, "budget")
    page.keyboard.insert_text("900")
    page.keyboard.press("Enter")
    expect(picks(page)).to_have_text(["video-trim"])
    expect(page.locator("#main")).not_to_have_class("pending")
    tab_to(page, "mode")
    page.keyboard.press("ArrowRight")
    page.keyboard.press("ArrowRight")

    prompt = client.post("/v1/prompt", json={"task": TRIM, "mode": "names", "budget": 900}).json()
    best = client.post("/v1/route", json={"task": TRIM}).json()["ranked"][0]
    for part in ("system", "turn"):
        assert page.locator(f"#{part}").text_content() == prompt[part]
    expect(page.locator(".picked .meter")).to_have_text(f"{best['confidence']:.2f}")
    for shown in prompt["skills"]:
        row = page.locator(f"#{shown['surface']}-skills li", has=page.get_by_text(shown["id"], exact=True))
        expect(row).to_contain_text(shown["reason"])
        expect(row).to_contain_text(f"{shown['tokens']} token")
    expect(page.locator("#hidden-skills li")).to_contain_text("only when the task names it")

    tab_to(page, "search", "Shift+Tab")
    page.keyboard.insert_text("receipts")
    tab_to(page, f"Why? {INVOICE}")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text(f"video-trim outranks {INVOICE}")
    page.keyboard.press("Escape")
    tab_to(page, f"Mark right {INVOICE}")
    page.keyboard.press("Enter")
    expect(page.locator("#mark .chip")).to_have_text("in use")
    assert marks() == [(TRIM, INVOICE)]
    tab_to(page, "view", "Shift+Tab")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#compare thead .id")).to_have_count(6)


def test_text_stays_text(page, client, added, marks):
    visit(page, client)
    write_skill(added, MARKUP, MARKUP, MARKUP, folder="markup")
    expect(page.locator("#system")).to_contain_text(MARKUP)
    page.fill("#task", f"/skills:{MARKUP}")
    expect(picks(page).first).to_have_text(MARKUP)
    press(page, f"Mark right {MARKUP}")
    expect(page.locator("#mark")).to_contain_text(MARKUP)
    press(page, "Why? The picks")
    expect(page.get_by_role("dialog")).to_contain_text(f"The task names {MARKUP}")
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 1)


def test_diagnostics_follow_when_their_count_stays_the_same(page, client, added):
    one, two = (added / name / "SKILL.md" for name in ("one", "two"))
    write_skill(added, "one")
    write_file(two, "---\nname: two\n---\n")
    visit(page, client)
    listed = page.locator("#diagnostics li", has=page.locator(".chip.error"))
    expect(listed).to_contain_text([str(two)])
    act_on(page, "two", "Why?")
    expect(page.get_by_role("dialog")).to_contain_text("did not parse")
    page.keyboard.press("Escape")
    page.fill("#search", "")

    write_file(two, "---\nname: [two\n")
    expect(listed).not_to_contain_text(["no description"])
    write_file(one, "---\nname: one\n---\n")
    write_skill(added, "two")
    expect(listed).to_contain_text([str(one)])
    expect(listed).to_have_count(1)

    page.fill("#search", "one")
    expect(page.locator(".skill", has_text="last good version").locator(".id")).to_have_text("one")
    press(page, "Why? one")
    expect(page.get_by_role("dialog")).to_contain_text("no longer loads")
    page.keyboard.press("Escape")
    expect(page.locator("#health")).to_contain_text("1 file does not load")
    press(page, "See Diagnostics")
    expect(listed).to_be_visible()


def test_a_root_that_vanishes_and_returns(page, client, root):
    visit(page, client)
    away = root.rename(root.with_name("away"))
    try:
        expect(page.locator("#health")).to_contain_text("Serving the last good library")
    finally:
        away.rename(root)
    expect(page.locator("#health")).to_be_hidden()


def test_it_follows_while_an_error_shows(page, client, added):
    visit(page, client)
    page.fill("#task", "/skills:zygote")
    expect(page.get_by_role("alert")).to_contain_text("No skill 'zygote'. Look for it with Find a skill.")
    expect(page.locator("#detail")).to_be_hidden()
    write_file(added / "zygote" / "SKILL.md", "---\nname: zygote\n---\n")
    expect(page.locator("#health")).to_contain_text("1 file does not load")
    write_skill(added, "zygote")
    expect(picks(page)).to_have_text(["zygote"])
    expect(page.get_by_role("alert")).to_be_hidden()


def test_it_comes_back_by_itself_once_the_server_does(page, client):
    page.route("**/v1/*", lambda sent: sent.fulfill(status=502, body="Bad Gateway"))
    page.goto(str(client.base_url))
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    page.unroute("**/v1/*")
    expect(page.locator("#detail")).to_be_visible()
    expect(page.get_by_role("alert")).to_be_hidden()


def test_the_picks_change_however_long_learning_takes(page, client, marks, monkeypatch):
    visit(page, client)
    learned, warmed = threading.Event(), folders.warmed
    monkeypatch.setattr(folders, "warmed", lambda router: learned.wait(30) and warmed(router))
    act_on(page, INVOICE, "Mark right")
    expect(page.locator("#mark .chip")).to_have_text("learning…")
    page.wait_for_timeout(1200)
    expect(picks(page)).to_have_text(["video-trim"])
    learned.set()
    expect(page.locator("#mark .chip")).to_have_text("in use")
    assert picks(page).first.text_content() == INVOICE

    learned.clear()
    page.add_init_script("performance.now = () => 0")  # so that no answer is renewed for its age
    page.reload()
    press(page, "Undo this mark")
    expect(page.locator("#mark")).to_be_empty()
    learned.set()
    expect(picks(page)).to_have_text(["video-trim"])


def test_marks_are_seen_replaced_aloud_and_undone(page, client, marks):
    visit(page, client)
    act_on(page, INVOICE, "Mark right")
    expect(page.locator(".skill")).to_contain_text("marked right")
    act_on(page, "Weather Report", "Mark right")
    expect(page.locator("#mark")).to_contain_text(f"That replaced your mark of {INVOICE}.")
    press(page, "Undo this mark")
    expect(page.locator("#mark .id")).to_have_text([INVOICE])
    press(page, "Mark right Weather Report")
    press(page, "Keep both")
    eventually(lambda: marks() == [(TRIM, f"{INVOICE}, Weather Report")])

    page.reload()
    expect(page.locator("#mark .id")).to_have_text([INVOICE, "Weather Report"])
    choose(page, "marks")
    page.locator("#marks li", has_text=TRIM).get_by_text("Remove").click()
    expect(page.locator("#marks")).to_contain_text("No marks yet")
    expect(picks(page)).to_have_text(["video-trim"])
    assert marks() == []


def test_a_mark_on_a_manual_only_skill_says_that_it_is_not_used(page, client, marks):
    visit(page, client)
    act_on(page, "by-hand", "Mark right")
    expect(page.locator("#mark .chip")).to_have_text("not in use")
    expect(page.locator("#mark")).to_contain_text("by-hand is manual only")
    press(page, "Undo this mark")
    expect(page.locator("#mark")).to_be_hidden()


def test_why_blames_the_users_own_mark(page, client, marks):
    visit(page, client)
    press(page, "Mark as needing no skill")
    expect(page.locator("#verdict")).to_have_text("No skill fits this task.")
    act_on(page, "video-trim", "Why?")
    expect(page.get_by_role("dialog")).to_contain_text(f'"{TRIM}", is marked as needing no skill')


def test_a_token_is_only_ever_typed_into_its_own_box(page, live, client):
    with (
        contextlib.closing(Service(live)) as service,
        running(create_app(service, Access("sesame"))) as locked,
    ):
        assert page.goto(str(locked.base_url)).status == 401
        expect(page.locator("#token")).to_be_focused()
        for token, said in (("sesame’", "has ’ (U+2019)"), ("wrong", "not this server's token")):
            page.keyboard.type(f"{token}\n")
            expect(page.get_by_role("alert")).to_contain_text(said)
        page.route("**/v1/*", lambda sent: sent.abort())
        page.keyboard.type("sesame\n")
        expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
        expect(page.locator("#task")).to_be_hidden()
        page.unroute("**/v1/*")
        page.keyboard.type("sesame\n")
        expect(page.locator("#verdict")).to_contain_text("With no task")
        expect(page.locator("#task")).to_be_focused()
        assert page.input_value("#task") == ""
        assert "sesame" not in page.evaluate("JSON.stringify([sessionStorage, localStorage])")
        page.goto("about:blank")


def test_bad_input_gets_plain_words(page, client):
    visit(page, client)
    budgets = [("budget", value, "whole number of tokens") for value in ("0", "1.5", "lots", "2000000")]
    for box, value, said in [
        *budgets,
        ("history", "hello\n" * 201, "at most 200 earlier messages"),
        ("loaded", "x" * 2001, "name, not its text"),
    ]:
        page.locator("#conversation").evaluate("node => node.open = true")
        page.fill(f"#{box}", value)
        expect(page.get_by_role("alert")).to_contain_text(said)
        page.fill(f"#{box}", "")
        expect(page.get_by_role("alert")).to_be_hidden()


def test_advice_names_no_flag_or_command(page, client):
    visit(page, client)
    page.fill("#budget", "1")
    expect(page.locator("#notes")).to_contain_text("Raise the budget")
    for skill in ("video-trim", INVOICE):
        act_on(page, skill, "Why?")
        expect(page.get_by_role("dialog")).to_contain_text("To change that")
        said = page.inner_text("#why") + page.inner_text("#notes")
        assert "--" not in said
        assert "`skillsurface" not in said
        page.keyboard.press("Escape")


def test_a_reload_keeps_what_was_typed_and_chosen(page, client):
    visit(page, client)
    page.fill("#budget", "5,000")
    choose(page, "names")
    choose(page, "compare")
    page.reload()
    expect(picks(page)).to_have_text(["video-trim"])
    assert (page.input_value("#task"), page.input_value("#budget")) == (TRIM, "5,000")
    expect(page.locator("[value=names]")).to_be_checked()
    expect(page.locator("#compare")).to_be_visible()


def test_every_mode_says_what_it_would_cost(page, large):
    visit(page, large)
    for mode in ("auto", "retrieval", "names", "all-off", "default", "all-on"):
        tokens = large.post("/v1/prompt", json={"task": TRIM, "mode": mode}).json()["tokens"]
        expect(page.locator(f"#cost-{mode} b")).to_have_text(f"{tokens['system'] + tokens['turn']:,}")
    choose(page, "all-off")
    expect(page.locator("#notes")).to_contain_text("so the model gets retrieval instead")
    page.get_by_role("button", name="Raise the budget").click()
    expect(page.locator("#cost-all-off")).to_contain_text("343\xa0listed")


@pytest.mark.parametrize(("width", "height"), [(1280, 800), (390, 844)])
def test_hundreds_of_skills_fit_a_few_screens(page, large, width, height):
    page.set_viewport_size({"width": width, "height": height})
    visit(page, large)

    def size():
        return page.evaluate("[document.documentElement.scrollWidth, document.documentElement.scrollHeight]")

    assert page.locator("#search").bounding_box()["y"] < height
    assert size()[0] == width
    assert size()[1] < 3 * height
    choose(page, "compare")
    assert size()[1] < 2 * height
    press(page, "Show more: compare")
    page.locator("#compare").evaluate("node => node.scrollTo(1e4, 1e4)")
    expect(page.locator("#compare thead").get_by_text("Total tokens")).to_be_in_viewport()
    assert size()[0] == width


def test_search_finds_a_skill_that_no_mode_shows(page, large):
    visit(page, large)
    page.fill("#budget", "300")
    expect(page.locator("#cost-names")).to_contain_text("the budget")
    page.fill("#search", "CHORE-299")
    expect(page.locator("#hidden-skills .id")).to_have_text(["chore-299"])
