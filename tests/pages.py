"""The code in the project's pages, for tests to run."""

import re
from pathlib import Path


def snippets(page, language):
    text = (Path(__file__).parents[1] / page).read_text()
    found = re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)
    assert found
    return "\n".join(found)
