"""Headless Chromium and Firefox, driven by Selenium, and what a user does on the report's page."""

import contextlib
import io
import os
import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import Select, WebDriverWait

PROGRAMS = {"chromium": (["chromium"], ["chromedriver"]), "firefox": (["firefox-esr", "firefox"], ["geckodriver"])}
FLAGS = "disable-gpu disable-quic no-first-run disable-background-networking disable-component-update disable-sync"
# The page's security policy forbids every request, so any that it tries shows as a violation.
WATCH = """() => {
  const [note, error] = [(text) => (window.faults ??= []).push(String(text)), console.error];
  addEventListener("error", (event) => note(event.error?.stack ?? event.message));
  addEventListener("unhandledrejection", (event) => note(`${event.reason} ${event.reason?.stack}`));
  addEventListener("securitypolicyviolation", (event) => note(event.blockedURI));
  console.error = (...parts) => { note(parts); error(...parts); };
}"""
WITHOUT_WEBGL = "() => { HTMLCanvasElement.prototype.getContext = () => null; }"


def unavailable(reason):
    """.ci/run sets this variable, so that a test cannot be skipped there."""
    (pytest.fail if os.environ.get("REQUIRE_BROWSERS") else pytest.skip)(reason)


def found(names):
    return next(filter(None, map(shutil.which, names)), None) or unavailable(f"no {names[-1]} on PATH")


@contextlib.contextmanager
def screen():
    """The environment with an X server, if there is one: headless Firefox has WebGL only then."""
    if os.environ.get("DISPLAY") or not shutil.which("Xvfb"):
        yield dict(os.environ)
        return
    with subprocess.Popen(["Xvfb", "-displayfd", "1", "-nolisten", "tcp"], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield os.environ | {"DISPLAY": f":{server.stdout.readline().strip()}"}
        finally:
            server.terminate()


@contextlib.contextmanager
def started(name, downloads):
    """Neither looks up any host. Given its driver's path, Selenium downloads nothing."""
    program, driver = map(found, PROGRAMS[name])
    with contextlib.ExitStack() as running:
        if name == "chromium":
            options, as_root = webdriver.ChromeOptions(), ["no-sandbox"] * (os.geteuid() == 0)
            offline = "host-resolver-rules=MAP * ~NOTFOUND"
            for flag in ("headless", *FLAGS.split(), "enable-unsafe-swiftshader", offline, *as_root):
                options.add_argument(f"--{flag}")
            options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
            kind, service = webdriver.Chrome, webdriver.ChromeService(driver)
        else:
            options = webdriver.FirefoxOptions()
            options.add_argument("-headless")
            saving = {"browser.download.folderList": 2, "browser.download.dir": str(downloads)}
            saving["browser.download.alwaysOpenPanel"] = False
            for key, value in {**saving, "network.dns.disabled": True, "webgl.force-enabled": True}.items():
                options.set_preference(key, value)
            kind, service = webdriver.Firefox, webdriver.FirefoxService(driver, env=running.enter_context(screen()))
        options.binary_location, options.enable_bidi = program, True
        browser = running.enter_context(kind(options=options, service=service))
        browser.set_script_timeout(120)
        browser.script.add_preload_script(WATCH)
        yield Browser(browser, downloads)


class Browser:
    """Elements are named by CSS selectors."""

    def __init__(self, driver, downloads):
        self.driver, self.downloads, self.run = driver, downloads, driver.execute_script

    @contextlib.contextmanager
    def visit(self, address, script="() => {}", width=900):
        """In a tab of its own. Afterwards, it checks that the page had no error and asked for nothing."""
        before, preloaded = self.driver.current_window_handle, self.driver.script.add_preload_script(script)
        self.driver.switch_to.new_window("tab")
        try:
            tab = self.driver.current_window_handle
            self.driver.browsing_context.set_viewport(context=tab, viewport={"width": width, "height": 900})
            self.driver.get(address)
            self.await_page()
            yield self
            self.check()
        finally:
            self.driver.script.remove_preload_script(preloaded["script"])
            self.driver.close()
            self.driver.switch_to.window(before)

    def check(self):
        problems = self.run("return window.faults")
        assert problems is None, problems

    def await_page(self):
        self.wait(lambda: self.all("body[data-state=complete]"))
        self.check()

    def reload(self):
        self.check()
        self.driver.refresh()
        self.await_page()

    def wait(self, condition):
        return WebDriverWait(self.driver, 120, 0.1).until(lambda _: condition())

    def settle(self):
        self.run("return (async () => { for (let i = 0; i < 4; i++) await new Promise(requestAnimationFrame); })()")

    def all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def one(self, selector):
        """The first, scrolled clear of the bar at the top."""
        element = self.driver.find_element(By.CSS_SELECTOR, selector)
        self.run("arguments[0].scrollIntoView({ block: 'center', inline: 'nearest' })", element)
        return element

    def texts(self, selector):
        return self.run("return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)", selector)

    def text(self, selector):
        return self.texts(selector)[0]

    def value(self, selector):
        return self.run("return document.querySelector(arguments[0]).value", selector)

    def column(self, table, heading):
        place = self.texts(f"#item-{table} th span").index(heading) + 1
        return self.texts(f"#item-{table} td:nth-child({place})")

    def choose(self, **values):
        for menu, value in values.items():
            Select(self.one(f"#{menu}")).select_by_value(str(value))
            self.settle()

    def slide(self, tenths):
        """The score's slider, by its keys."""
        self.one("#threshold").send_keys(Keys.HOME, Keys.PAGE_UP * tenths)
        self.settle()

    def type(self, selector, text):
        """In place of what the field holds."""
        self.one(selector).send_keys(Keys.END, Keys.BACKSPACE * len(self.value(selector)), text)

    def press(self, *keys):
        ActionChains(self.driver).send_keys(*keys).perform()
        self.settle()

    def point_at(self, selector):
        ActionChains(self.driver, 20).move_to_element(self.one(selector)).move_by_offset(1, 0).perform()
        self.settle()

    def use_tool(self, plot, title):
        self.point_at(plot)
        self.one(f"{plot} .modebar-btn[data-title='{title}']").click()
        self.settle()

    def drag(self, selector, dx, dy):
        moves = ActionChains(self.driver, 50).move_to_element(self.one(selector)).click_and_hold()
        moves.move_by_offset(dx // 2, dy // 2).move_by_offset(dx // 2, dy // 2).release().perform()
        self.settle()

    def pixels(self, selector):
        self.settle()
        return np.asarray(Image.open(io.BytesIO(self.one(selector).screenshot_as_png)).convert("RGB"), int)
