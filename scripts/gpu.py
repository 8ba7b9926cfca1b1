"""Test and time the package on a GPU, from a checkout in which nothing is installed.

Each part runs if its files are in data/, which `make gpu-data` fills. The first part needs no
files, and no package but torch, triton, numpy and pytest.
"""

import argparse
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic
from typing import NamedTuple
from zipfile import ZipFile

ROOT = Path(__file__).resolve().parent.parent
DATA = ROOT / "data"
# What the usual companions of PyTorch leave out.
WHEELS = ("pydantic", "platformdirs", "pycocotools")
PYTEST = ["-m", "pytest", "-q", "-m", "gpu", "--noconftest", "-p", "no:cacheprovider"]


class Part(NamedTuple):
    gpu_tests: tuple[str, ...]  # under tests/
    benchmark: str | None  # a function of (out, device, quick)
    seconds: int = 570
    data: str | None = None
    packages: tuple[str, ...] = ()


PARTS = {
    "kernel": Part(("kernels/test_gpu.py",), "goals:time_fused_loss", seconds=290),
    "loss": Part((), "loss:run_loss_benchmark"),
    "training": Part(("training/test_training_gpu.py",), "training:run_training_benchmark"),
    "seeds": Part((), "headline:time_seeds", data="fashion", packages=WHEELS),
    "audit": Part(
        ("steps/test_card_search.py", "steps/test_audit_gpu.py"),
        "headline:time_audit",
        data="backbone.zip",
        packages=WHEELS,
    ),
    "dense": Part(("steps/test_dense_gpu.py",), None, packages=WHEELS),
}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts", nargs="*", help=f"any of {', '.join(PARTS)}; else all that can run"
    )
    parser.add_argument("--out", type=Path, default=ROOT / "results/gpu", help="for the tables")
    parser.add_argument("--photos", help="the data set to audit; else the bundled sample")
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda")
    parser.add_argument("--quick", action="store_true", help="tiny sizes: a trial run")
    options = parser.parse_args()
    if unknown := [name for name in options.parts if name not in PARTS]:
        parser.error(f"there is no part {unknown[0]!r}; they are {', '.join(PARTS)}")
    return options


def install(site: Path) -> None:
    """Put the package into `site` in its installed shape, with the wheels if they are needed."""
    shutil.copytree(ROOT / "ghost", site / "ghost")
    for name in ("kernels", "workflow"):
        shutil.copytree(ROOT / name, site / "ghost" / name)
    if not all(map(find_spec, WHEELS)):
        for wheel in DATA.glob("wheels/*.whl"):
            with ZipFile(wheel) as archive:
                archive.extractall(site)


def lacking(part: Part, site: Path) -> list[str]:
    has_packages = all(find_spec(name) or (site / name).exists() for name in part.packages)
    has_data = part.data is None or (DATA / part.data).exists()
    return ["data/wheels"] * (not has_packages) + [f"data/{part.data}"] * (not has_data)


def commands(name: str, options: argparse.Namespace, site: Path) -> Iterator[list[str]]:
    """Yield the arguments of each Python process of a part."""
    part, arguments = PARTS[name], {"device": options.device, "quick": options.quick}
    if part.gpu_tests:
        without_a_card = ["--collect-only", "-q"] * (options.device == "cpu")
        yield [*PYTEST, *without_a_card, *(f"tests/{file}" for file in part.gpu_tests)]
    if name == "loss":
        arguments["max_seconds"] = part.seconds - 150  # the last size must still compile and run
    if name == "audit":
        source = str(Path(options.photos).absolute()) if options.photos else "fashion-sample"
        shutil.unpack_archive(DATA / "backbone.zip", site)
        arguments |= {"source": source, "backbone": str(site / "backbone")}
    if part.benchmark:
        module, function = part.benchmark.split(":")
        call = f"{function}(Path({str(options.out.absolute())!r}), **{arguments!r})"
        yield [
            "-c",
            f"from pathlib import Path; from ghost.bench.{module} import {function}; {call}",
        ]


def run(name: str, options: argparse.Namespace, site: Path) -> bool:
    """Run a part within its time. A failed test does not cost the benchmark its turn."""
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")])),
        "PYTHONUNBUFFERED": "1",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "TRITON_INTERPRET": "0",
    }
    if PARTS[name].data:
        environment["GHOST_DATA"] = str(DATA)
    deadline, codes = monotonic() + PARTS[name].seconds, []
    for arguments in commands(name, options, site):
        command, left = [sys.executable, "-P", *arguments], deadline - monotonic()
        try:
            codes.append(
                subprocess.run(command, cwd=ROOT, env=environment, timeout=left).returncode
            )
        except subprocess.TimeoutExpired:
            print(f"{name} was stopped at its limit of {PARTS[name].seconds} s", flush=True)
            return False
    return not any(codes)


def main() -> int:
    options, outcomes, has_failed = parse_options(), [], False
    probe = "import sys, torch; sys.exit(not torch.cuda.is_available())"
    if options.device == "cuda" and subprocess.run([sys.executable, "-P", "-c", probe]).returncode:
        sys.exit("Error: torch finds no CUDA device here. To rehearse, add --device cpu --quick")
    options.out.mkdir(parents=True, exist_ok=True)
    passed = "passed" if options.device == "cuda" else "rehearsed, with no GPU test run"
    with TemporaryDirectory() as scratch:
        install(site := Path(scratch))
        for name in options.parts or PARTS:
            if missing := lacking(PARTS[name], site):
                outcomes.append(f"{name}: not run; `make gpu-data` makes {' and '.join(missing)}")
                has_failed |= name in options.parts
                continue
            print(f"== {name}", flush=True)
            start, is_sound = monotonic(), run(name, options, site)
            outcomes.append(
                f"{name}: {passed if is_sound else 'FAILED'} ({monotonic() - start:.0f} s)"
            )
            has_failed |= not is_sound
    print("", *outcomes, f"The tables are in {options.out}", sep="\n")
    return int(has_failed)


if __name__ == "__main__":
    sys.exit(main())
