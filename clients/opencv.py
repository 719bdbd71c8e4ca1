"""Runs OpenCV filters through OpenCL, and compares each with OpenCV's own CPU code."""

import sys
from collections.abc import Callable
from time import perf_counter
from typing import Any

import cv2
import numpy as np

SHARPEN = np.array([[0, -1, 0], [-1, 5, -1], [0, -1, 0]], np.float32)
TURN = cv2.getRotationMatrix2D((900, 500), 20, 1.1)

# Each filter, and how far its mean result may be from the CPU's, whose rounding differs.
FILTERS: dict[str, tuple[Callable[[Any], Any], float]] = {
    "grey": (lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), 0.01),
    "hsv": (lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2HSV), 0.01),
    "gaussian": (lambda image: cv2.GaussianBlur(image, (7, 7), 1.5), 0.5),
    "box": (lambda image: cv2.blur(image, (5, 5)), 0.1),
    "median": (lambda image: cv2.medianBlur(image, 5), 0),
    "sharpen": (lambda image: cv2.filter2D(image, -1, SHARPEN), 0.01),
    "sobel": (lambda image: cv2.Sobel(image, cv2.CV_32F, 1, 0), 0.01),
    "dilate": (lambda image: cv2.dilate(image, np.ones((5, 5), np.uint8)), 0),
    "resize": (lambda image: cv2.resize(image, (2500, 1400)), 0.5),
    "warp": (lambda image: cv2.warpAffine(image, TURN, (1920, 1080)), 0.5),
    "pyramid": (cv2.pyrDown, 0.1),
}


def seconds(run: Callable[[Any], Any], image: Any) -> float:
    start = perf_counter()
    run(image)
    cv2.ocl.finish()
    return perf_counter() - start


def main() -> int:
    if not cv2.ocl.useOpenCL():
        print("OpenCV found no OpenCL device")
        return 1
    noise = np.random.default_rng(1).integers(0, 256, (135, 240, 3), np.uint8)
    picture = cv2.resize(noise, (1920, 1080), interpolation=cv2.INTER_CUBIC)
    on_device = cv2.UMat(picture)
    wrong = 0
    for name, (run, tolerance) in FILTERS.items():
        best, end = seconds(run, on_device), perf_counter() + 1
        while perf_counter() < end:
            best = min(best, seconds(run, on_device))
        error = np.abs(run(on_device).get().astype(float) - run(picture)).mean()
        wrong += error > tolerance
        print(f"{name:10} {best * 1e3:7.2f} ms  mean error {error:.3f} of at most {tolerance}")
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main())
