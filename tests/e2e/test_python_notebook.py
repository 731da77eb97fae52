"""The package in a real Jupyter kernel, and the notebooks that it leaves."""

import html
import re
from pathlib import Path

import inferometer
import nbformat
import pytest
from jupyter_client.manager import run_kernel
from nbclient import NotebookClient
from nbconvert import HTMLExporter
from support.browser import browser
from support.mock_server import mock_server, three_tokens
from support.program import ROOT
from support.runs import run

EXAMPLE = ROOT / "examples/analysis.ipynb"


@pytest.fixture(autouse=True)
def _own_kernel_files(monkeypatch, tmp_path):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    for name in ("IPYTHONDIR", "JUPYTER_DATA_DIR"):
        monkeypatch.setenv(name, str(tmp_path / name))


def test_the_example_runs_and_exports_with_its_report():
    notebook = nbformat.read(EXAMPLE, as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    NotebookClient(notebook, timeout=120).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 1
    assert "Predicted, not measured" in outputs[-1].text
    exported = HTMLExporter(template_name="basic").from_notebook_node(notebook)[0]
    assert "<progress" not in exported
    (page,) = re.findall(r'<iframe [^>]*sandbox="allow-scripts"[^>]*', exported)
    assert "Time to first token" in html.unescape(page)


def test_a_kernel_updates_one_display_and_its_interrupt_keeps_the_result():
    messages = []
    with mock_server() as server, run_kernel() as kernel:

        def hear(message):
            messages.append(message)
            shown = [each for each in messages if "<progress" in str(each["content"].get("data"))]
            if len(shown) == 3 and shown[-1] is message:
                kernel.parent.interrupt_kernel()

        code = f"import inferometer, sys; inferometer.run(url={server.url!r}, rate=50, duration='10m')"
        reply = kernel.execute_interactive(code, output_hook=hear, timeout=60, stop_on_error=False)
        kept = {"status": "sys.last_value.result.summary['status']"}
        after = kernel.execute_interactive("", user_expressions=kept, timeout=60)
    assert reply["content"]["ename"] == "Interrupted"
    (shown,) = reply["content"]["traceback"]
    assert "inferometer.load(" in shown
    assert after["content"]["user_expressions"]["status"]["data"]["text/plain"] == "'interrupted'"
    kinds = [message["msg_type"] for message in messages]
    assert (kinds.count("display_data"), kinds.count("stream")) == (1, 0)


def test_the_inline_page_draws_apart_from_the_notebook_and_text_stays_text():
    markup = '"></iframe></pre><script>alert(1)</script><img src=x onerror=alert(2)>'

    def rude(reply):
        reply.whole({"error": {"message": markup}}, status=500) if reply.number == 1 else three_tokens(reply)

    with mock_server(rude) as server:
        folder = run("--url", server.url, "--requests", 200, "--no-strict").folder.rename("<img src=x>")
    Path("cell.html").write_text(inferometer.load(folder)._repr_html_())
    with browser() as chromium:
        chromium.open(Path("cell.html"))
        assert chromium.evaluate("[...document.body.children].map(node => node.tagName)") == ["IFRAME", "PRE"]
        assert "<img src=x>" in chromium.texts("pre")[0]
        assert chromium.evaluate("document.querySelector('iframe').contentDocument") is None
        assert chromium.complaints() == []
        # Only with its origin back can the test look inside.
        text = Path("cell.html").read_text()
        Path("cell.html").write_text(text.replace("allow-scripts", "allow-scripts allow-same-origin", 1))
        chromium.open(Path("cell.html"))
        assert "<script>alert(1)</script>" in chromium.evaluate("frames[0].document.body.innerText")
        assert chromium.evaluate("Object.keys(frames[0].Chart.instances).length") > 0
        assert chromium.evaluate("frames[0].document.querySelector('nav a').href").startswith("about:srcdoc#")
