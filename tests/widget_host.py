"""The least host of a widget: its real script in a page, and its real Python in this process."""

import json

from playwright.sync_api import expect

_START = """async state => {
  const listeners = {};
  window.outbox = [];
  window.tell = (name, message) => (listeners[name] ?? []).forEach(listener => listener(message));
  const model = {
    get: name => state[name],
    set: (name, value) => { state[name] = value },
    save_changes() {},
    on: (name, listener) => (listeners[name] ??= []).push(listener),
    send: message => outbox.push(JSON.parse(JSON.stringify(message))),
  };
  const widget = await import(URL.createObjectURL(new Blob([state._esm], {type: "text/javascript"})));
  widget.default.render({model, el: document.querySelector("main")});
}"""

# Each value as a reader sees it: what is typed, or else the words that are not struck through.
_ON_SCREEN = """cells => cells.map(cell => {
  const editor = cell.querySelector("textarea");
  if (editor?.checkVisibility()) return editor.value;
  const read = node => node instanceof Text ? node.data
    : node.matches("sup, [data-blank]") || getComputedStyle(node).textDecorationLine.includes("line-through") ? ""
    : [...node.childNodes].map(read).join("");
  return read(cell.querySelector(".crew-value"));
})"""


class View:
    """The parts of a pair's view, within a page or a part of one."""

    def __init__(self, scope):
        self.scope = scope
        self.root = scope.locator(".crew[data-explanation]")
        self.verdict = self.root.locator(".crew-verdict")
        self.score = self.root.locator(".crew-score")
        self.status = self.root.get_by_role("status")

    def button(self, name):
        return self.root.get_by_role("button", name=name, exact=True)

    def keep(self, rank):
        box = self.root.get_by_label(f"Keep cluster {rank + 1}", exact=True)
        if not box.is_visible():
            self.root.locator("summary").first.click()
        return box

    def edit(self, name):
        self.button(f"Edit {name}").click()
        return self.root.get_by_label(f"New text for {name}", exact=True)

    def records(self, e):
        """The records on screen, with single spaces."""
        cells = self.root.locator("[data-value]")
        places = cells.evaluate_all("cells => cells.map(cell => +cell.dataset.value)")
        texts = dict(zip(places, cells.evaluate_all(_ON_SCREEN), strict=True))
        return tuple(
            {v.key: " ".join(texts[at].split()) for at, v in enumerate(e.values) if v.side == side}
            for side in ("left", "right")
        )

    def expect_score(self, score):
        expect(self.score).to_have_text(f"{score:.3f}")


class Host(View):
    """The page's clock stands still, and questions wait, until `answer` is called."""

    def __init__(self, page, widget, dark=False):
        super().__init__(page)
        self.page, self.widget = page, widget
        page.clock.install(time=0)
        page.set_content(
            f"<!doctype html><html lang='en'><title>Host</title><body style='margin:12px;"
            f"background:{'#111' if dark else '#fff'}'><main></main>"
        )
        page.evaluate(_START, widget.get_state())
        page.clock.pause_at(3600)

    def answer(self):
        """Let the kernel work until no question is left. Returns how many it was asked."""
        count = 0
        self.page.clock.run_for(400)
        while requests := self.page.evaluate("outbox.splice(0)"):
            for request in requests:
                self.widget.send = self._reply
                self.widget._handle_custom_msg(request, [])
                count += 1
        return count

    def _reply(self, message):
        self.page.evaluate("text => tell('msg:custom', JSON.parse(text))", json.dumps(message))
