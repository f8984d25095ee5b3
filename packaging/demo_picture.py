#!/usr/bin/env python3
"""Draws docs/demo.svg from a real run of the demo. Needs `pip install rich`.

usage: packaging/demo_picture.py [PATH TO stellarsight-sim]
"""

import io
import os
import re
import subprocess
import sys
from pathlib import Path

from rich.console import CONSOLE_SVG_FORMAT, Console
from rich.text import Text

QUERY = "usd to brl exchange rate"
COLUMNS = 84


def main() -> None:
    program = sys.argv[1] if len(sys.argv) > 1 else "stellarsight-sim"
    colour = {**os.environ, "CLICOLOR_FORCE": "1", "NO_COLOR": ""}
    narration = subprocess.check_output([program, "demo", QUERY], env=colour, encoding="utf-8")

    console = Console(record=True, width=COLUMNS, file=io.StringIO())
    console.print(Text.assemble(("$ ", "dim"), f'cargo run -- demo "{QUERY}"\n'))
    console.print(Text.from_ansi(narration.rstrip()), no_wrap=True, overflow="ellipsis")

    # The picture loads no font from elsewhere, and uses the reader's own.
    template = re.sub(r"@font-face \{\{.*?\}\}\s*", "", CONSOLE_SVG_FORMAT, flags=re.DOTALL)
    template = template.replace("Fira Code", "Menlo, DejaVu Sans Mono, Consolas")
    picture = Path(__file__).parent.parent / "docs" / "demo.svg"
    console.save_svg(str(picture), title="stellarsight", code_format=template, unique_id="demo")


if __name__ == "__main__":
    main()
