"""Builds Adamant with Cargo, and puts it into the wheel."""

import os
import shutil
import subprocess
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PRODUCTS = ["adamant", "libadamant.so", "libadamant_record.so"]


class CargoHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if not shutil.which("cargo"):
            raise SystemExit("error: building Adamant needs Rust and Cargo: https://rustup.rs")
        subprocess.run(["cargo", "build", "--release", "--locked"], cwd=self.root, check=True)
        built = Path(self.root, os.environ.get("CARGO_TARGET_DIR", "target"), "release")
        for name in PRODUCTS:
            build_data["force_include"][str(built / name)] = f"adamant_opencl/{name}"
        # Nothing links to Python, so one wheel serves every version of it.
        build_data["tag"] = "py3-none-" + sysconfig.get_platform().replace("-", "_")
        build_data["pure_python"] = False
