"""The Python examples of the docs run, one page at a time."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]
EXAMPLES = {
    page.name: "\n".join(blocks)
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if (blocks := re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL))
}


@pytest.mark.parametrize("page", sorted({"python.md", *EXAMPLES}))
def test_the_examples_run(page, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "Agg")
    Path("example.py").write_text(EXAMPLES[page], "utf-8")
    subprocess.run([sys.executable, "example.py"], check=True)
