"""Makes the benchmark's arrays and pictures, and does with NumPy and Pillow what kc does with them."""

import sys

import numpy as np  # type: ignore[import-not-found, unused-ignore]
from PIL import Image  # type: ignore[import-not-found, import-untyped, unused-ignore]


def make(side: int) -> None:
    random = np.random.default_rng(1)
    doubles = random.random((side, side))
    np.save(f"{side}-f8.npy", doubles)
    np.save(f"{side}-f4.npy", doubles.astype("f4"))
    # Smooth, as a photograph is.
    picture = Image.fromarray(random.integers(0, 256, (side // 16, side // 16, 3), "u1")).resize((side, side))
    np.save(f"{side}-u1.npy", np.asarray(picture))
    picture.save(f"{side}.png")
    picture.save(f"{side}.jpg")


def summarize(path: str) -> None:
    array = np.load(path)
    print(array.min(), array.max(), np.isnan(array).sum())


match sys.argv[1:]:
    case ["make", side]:
        make(int(side))
    case ["convert", source, target]:
        np.save(target, np.load(source).astype("f4", copy=False))
    case ["summarize", source]:
        summarize(source)
    case ["decode", source]:
        np.asarray(Image.open(source))
    case ["encode", source, target]:
        Image.fromarray(np.load(source)).save(target)
    case _:
        sys.exit("unknown job")
