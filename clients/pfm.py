"""`make FILE` writes a test picture; `compare A B` fails if two pictures differ visibly."""

import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

WIDTH, HEIGHT = 3000, 2000
TOLERANCE = 1e-3


def make(path: str) -> None:
    y, x = np.mgrid[:HEIGHT, :WIDTH] / 300
    planes = [np.sin(x * (1 + c) + np.cos(y * (3 - c))) * 0.4 + 0.45 for c in range(3)]
    header = f"PF\n{WIDTH} {HEIGHT}\n-1.0\n".encode()
    Path(path).write_bytes(header + np.dstack(planes).astype("<f4").tobytes())


def read(path: str) -> NDArray[np.float32]:
    *_header, pixels = Path(path).read_bytes().split(b"\n", 3)
    return np.frombuffer(pixels, "<f4")


def main() -> int:
    match sys.argv[1:]:
        case ["make", path]:
            make(path)
            return 0
        case ["compare", first, second]:
            error = np.abs(read(first) - read(second)).mean()
            print(f"mean difference {error:.2g} of at most {TOLERANCE}")
            return 0 if error <= TOLERANCE else 1
    print(__doc__)
    return 2


if __name__ == "__main__":
    sys.exit(main())
