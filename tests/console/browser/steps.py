"""What a person does in a browser, and what they then see."""

from playwright.sync_api import expect


def sign_in(page, token):
    page.wait_for_load_state()
    page.get_by_label("Token").fill(token)
    with page.expect_navigation(url="**/s/**"):
        page.get_by_role("button", name="Sign in").click()


def press(page, key, then):
    """Press a key that leads to another page, and wait until that shows some text."""
    page.wait_for_load_state()
    with page.expect_navigation():
        page.keyboard.press(key)
    shows(page, then)


def click(page, name, role="button"):
    page.wait_for_load_state()
    page.get_by_role(role, name=name).first.click()


def shows(page, text):
    expect(page.locator("body")).to_contain_text(text)


def is_on(page, heading):
    expect(page.get_by_role("heading", level=1)).to_have_text(heading)
    page.wait_for_load_state()


def choose(page, files):
    """`files` maps names to contents."""
    page.wait_for_load_state()
    chosen = [{"name": name, "mimeType": "", "buffer": content} for name, content in files.items()]
    page.set_input_files("[type=file]", chosen)


def open_page(page, path):
    """Go to another address in the same session."""
    page.goto(page.locator("body").get_attribute("data-root") + path)
