"""What the browser tests share."""

HOSTILE = '<b>x</b> <!-- "q" &amp; </script><img/src=x/onerror=alert(1)> </textarea> {{7*7}} $1_ $2'

# Every visible text's contrast with all that is painted behind it.
LOWEST_CONTRAST = """root => {
  const pixel = document.createElement("canvas").getContext("2d", {willReadFrequently: true});
  const luminance = colours => {
    for (const colour of ["white", ...colours]) { pixel.fillStyle = colour; pixel.fillRect(0, 0, 1, 1); }
    const [r, g, b] = [...pixel.getImageData(0, 0, 1, 1).data].map(v => v / 255)
      .map(v => v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = node => node ? [...behind(node.parentElement ?? node.parentNode.host), getComputedStyle(node).backgroundColor] : [];
  return Math.min(...[...root.querySelectorAll("*")]
    .filter(node => node.checkVisibility() && [...node.childNodes].some(c => c.nodeType == 3 && c.data.trim()))
    .map(node => {
      const back = luminance(behind(node)), text = luminance([...behind(node), getComputedStyle(node).color]);
      return Math.max(back, text) / Math.min(back, text);
    }));
}"""


def show(page, html):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.set_content(html)
    assert not page.errors
    assert not [url for url in requests if not url.startswith(("data:", "blob:"))]
