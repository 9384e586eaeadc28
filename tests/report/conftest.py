import shutil

import pytest

FLAGS = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
         "--disable-component-update", "--disable-sync"]  # fmt: skip


@pytest.fixture(scope="module")
def chromium():
    if not (program := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=FLAGS)


@pytest.fixture
def sent_alone(chromium, tmp_path):
    """Opens a copy of a page that has no other file beside it. It must fetch nothing and raise no error."""
    context, trouble = chromium.new_context(permissions=["clipboard-read", "clipboard-write"]), []

    def open_page(page, width=1280):
        (tmp_path / "sent").mkdir(exist_ok=True)
        address = page.copy_into(tmp_path / "sent").as_uri()
        tab = context.new_page()
        tab.set_viewport_size({"width": width, "height": 800})
        own = (address, "data:", "blob:")
        tab.on("request", lambda request: request.url.startswith(own) or trouble.append(request.url))
        tab.on("console", lambda message: trouble.append(message.text))  # such as a request that is stopped
        tab.on("pageerror", trouble.append)
        tab.goto(address)
        return tab

    yield open_page
    context.close()
    assert trouble == []


@pytest.fixture
def download():
    """Clicks a link, and returns the name and the contents of the file that it saves."""

    def click(link):
        link.page.wait_for_timeout(120)  # chromium drops any download after the tenth in a second
        with link.page.expect_download() as saving:
            link.click()
        return saving.value.suggested_filename, saving.value.path().read_bytes()

    return click
