"""Headless Chromium, which fails a test if a page complains or asks for anything."""

import json
import os
import shutil

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By


class Browser:
    def __init__(self):
        options = webdriver.ChromeOptions()
        for flag in (
            "headless=new",
            "window-size=1280,1000",
            "disable-gpu",
            "disable-dev-shm-usage",
            "disable-background-networking",
            "host-resolver-rules=MAP * ~NOTFOUND",
            *(["no-sandbox"] if os.geteuid() == 0 else []),
        ):
            options.add_argument(f"--{flag}")
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        self.driver = webdriver.Chrome(
            service=Service(shutil.which("chromedriver")), options=options
        )
        self.opened = set()

    def open(self, path):
        self.opened.add(path.as_uri())
        self.driver.get(path.as_uri())
        self.check()
        return self

    def check(self):
        assert self.driver.get_log("browser") == []
        for entry in self.driver.get_log("performance"):
            event = json.loads(entry["message"])["message"]
            if event["method"] == "Network.requestWillBeSent":
                url = event["params"]["request"]["url"]
                is_ours = event["params"]["documentURL"] in self.opened
                assert not is_ours or url in self.opened or url.startswith("data:"), url

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def each(self, selector, expression="one.textContent"):
        script = f"return [...document.querySelectorAll(arguments[0])].map(one => {expression})"
        return self.driver.execute_script(script, selector)

    def text(self, selector="main"):
        return "\n".join(self.each(selector))

    def sections(self):
        return self.each("section", "one.id")

    def column(self, name):
        """What the table of trials shows of it."""
        number = self.each("#trials th").index(name) + 1
        return self.each(f"#trials td:nth-child({number})")

    def brush(self, name, start, end):
        """Drags between two heights of the axis, from 0 at its foot to 1 at its head."""
        axis = self.find(f".dimension[data-name='{name}'] > line")
        self.driver.execute_script("arguments[0].scrollIntoView({block: 'center'})", axis)
        [box] = self.each(f".dimension[data-name='{name}'] > line", "one.getBoundingClientRect()")
        actions = webdriver.ActionChains(self.driver, duration=10)
        pointer = actions.w3c_actions.pointer_action
        for share, press in ((start, pointer.pointer_down), (end, pointer.pointer_up)):
            pointer.move_to_location(box["x"], box["bottom"] - share * box["height"])
            press()
        actions.perform()

    def point_at(self, selector, index=0, share=None, click=False):
        """Moves to a mark of a path, or to that share of the path's length."""
        script = """const [selector, index, share] = arguments;
        const path = document.querySelectorAll(selector)[share === null ? 0 : index];
        path.ownerSVGElement.scrollIntoView({block: "start"});
        const start = path.getAttribute("d").split("M")[index + 1]?.match(/[-\\d.]+/g);
        const point = share === null ? new DOMPoint(+start[0], +start[1])
            : DOMPoint.fromPoint(path.getPointAtLength(share * path.getTotalLength()));
        const {x, y} = point.matrixTransform(path.getScreenCTM());
        return [Math.round(x), Math.round(y)]"""
        actions = webdriver.ActionChains(self.driver, duration=0)
        pointer = actions.w3c_actions.pointer_action
        pointer.move_to_location(*self.driver.execute_script(script, selector, index, share))
        if click:
            pointer.click()
        actions.perform()
        return self.text("#tip:not([hidden])")

    def click(self, selector):
        """The panel of a trial covers the foot of the window."""
        element = self.find(selector)
        self.driver.execute_script("arguments[0].scrollIntoView({block: 'start'})", element)
        element.click()

    def filter(self, text):
        box = self.find("#trials input")
        box.clear()
        box.send_keys(text)
        return sorted(map(int, self.column("trial")))

    def set_width(self, width):
        size = dict(width=width, height=900, deviceScaleFactor=1, mobile=False)
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)

    def prefer(self, scheme):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
