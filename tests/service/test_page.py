import shutil

import pytest

from skillsurface.service.guards import Access
from skillsurface.tasks import FeedbackLog
from skillsurface.tasks.examples import FEEDBACK_FILE
from support.folders import write_file, write_skill
from support.http_contract import TRIM
from support.serving import serving

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=30_000)

MARKUP = "<img src=x onerror=alert(1)></pre><script>alert(2)</script>"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not installed")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    page, faults = browser.new_page(), []
    page.on("pageerror", lambda error: faults.append(error.message))
    page.on("console", lambda said: "Content Security" in said.text and faults.append(said.text))
    page.on("request", lambda sent: sent.url.startswith("http://127.0.0.1:") or faults.append(sent.url))
    yield page
    page.close()
    assert faults == []


def tab_to(page, name, key="Tab"):
    for _ in range(40):
        page.keyboard.press(key)
        if name in page.evaluate("[document.activeElement].flatMap(n => [n.id, n.name, n.ariaLabel])"):
            return
    pytest.fail(f"{name} cannot be reached by keyboard")


def test_the_whole_page_by_keyboard(page, live, settings):
    with serving(live) as client:
        page.goto(str(client.base_url))
        expect(page.locator("#verdict")).to_contain_text("With no task")
        page.keyboard.insert_text(TRIM)
        tab_to(page, "budget")
        page.keyboard.insert_text("900")
        page.keyboard.press("Enter")
        expect(page.locator("#verdict")).to_have_text("The router picks video-trim")
        tab_to(page, "mode")
        page.keyboard.press("ArrowRight")

        prompt = client.post("/v1/prompt", json={"task": TRIM, "mode": "retrieval", "budget": 900}).json()
        for part in ("system", "turn"):
            assert page.locator(f"#{part}").text_content() == prompt[part]
        for shown in prompt["skills"]:
            row = page.locator(f"#{shown['surface']}-skills li", has_text=shown["id"])
            expect(row).to_contain_text(shown["reason"])
            expect(row).to_contain_text(f"{shown['tokens']} tokens")
        expect(page.locator("#hidden-skills li")).to_have_count(8 - len(prompt["skills"]))
        expect(page.locator("#hidden-skills li").first).to_contain_text("below the runners-up")

        tab_to(page, "Why? invoice-reader")
        page.keyboard.press("Enter")
        expect(page.get_by_role("dialog")).to_contain_text("video-trim outranks invoice-reader")
        page.keyboard.press("Escape")
        tab_to(page, "Mark right: invoice-reader")
        page.keyboard.press("Enter")
        expect(page.locator("#toast")).to_contain_text("Saved")
        (saved,) = FeedbackLog(settings.library_data / FEEDBACK_FILE).read()
        assert (saved.prompt, saved.gold) == (TRIM, ("invoice-reader@invoice",))

        tab_to(page, "view", "Shift+Tab")
        page.keyboard.press("ArrowRight")
        expect(page.locator("#compare")).to_be_visible()
        expect(page.locator("#compare thead .id")).to_have_count(5)
        expect(page.locator("#compare tfoot tr").first.locator("td").nth(1)).to_have_text(
            str(prompt["tokens"]["system"])
        )


def test_it_asks_for_the_token_follows_edits_and_keeps_text_as_text(page, live, root):
    with serving(live, Access("sesame")) as client:
        assert page.goto(str(client.base_url)).status == 401
        page.fill("#token", "wrong")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("not this server's token")
        page.fill("#token", "sesame")
        page.keyboard.press("Enter")
        expect(page.locator("#sign-in")).to_be_hidden()

        write_skill(root, MARKUP, MARKUP, MARKUP, folder="markup")
        write_file(root / "broken" / "SKILL.md", "---\nname: broken\n---\n")
        expect(page.locator("#system")).to_contain_text(MARKUP)
        expect(page.locator("#diagnostics")).to_contain_text("no description")
        page.fill("#task", f"/skills:{MARKUP}")
        expect(page.locator("#verdict")).to_have_text(f"The task names {MARKUP}")
        page.fill("#other-id", "broken")
        page.keyboard.press("Enter")
        expect(page.get_by_role("dialog")).to_contain_text("did-not-parse")
        page.keyboard.press("Escape")
        assert (page.locator("img").count(), page.locator("script").count()) == (0, 1)

        page.fill("#task", "/skills:nope")
        expect(page.get_by_role("alert")).to_contain_text("No skill 'nope'")
        expect(page.locator("#results")).to_be_hidden()


def test_it_comes_back_by_itself_once_the_server_does(page, live):
    with serving(live) as client:
        page.route("**/v1/compare", lambda sent: sent.fulfill(status=502, body="Bad Gateway"))
        page.clock.install()
        page.goto(str(client.base_url))
        expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
        page.unroute("**/v1/compare")
        page.clock.fast_forward(5_000)
        expect(page.locator("#results")).to_be_visible()
        expect(page.get_by_role("alert")).to_be_hidden()
