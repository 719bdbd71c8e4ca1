"""Adamant's command and libraries, which lie in this folder."""

import os
import sys
from pathlib import Path


def main() -> None:
    """Becomes the command, which must stay beside the libraries."""
    command = str(Path(__file__).with_name("adamant"))
    os.execv(command, [command, *sys.argv[1:]])
