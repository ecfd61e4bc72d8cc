"""What PyInstaller puts into the application. build.py runs this."""

import re
import sys
import tomllib
from importlib.util import find_spec
from pathlib import Path

from packaging.requirements import Requirement
from PyInstaller.utils.hooks import collect_data_files, collect_dynamic_libs, collect_submodules, copy_metadata

HERE = Path(SPECPATH)
WORK = Path(workpath).parent
PACKAGES = WORK / "packages"
DATA_PACKAGES = ("brainmri_models", "brainmri_resources")

# Libraries import these where they happen to be installed. Users need none of them.
EXCLUDED_MODULES = [
    *("torch", "torchvision", "timm", "onnx", "huggingface_hub", "safetensors", "sympy"),
    *("pandas", "h5py", "numba", "dask", "napari", "OpenGL", "IPython", "pywt", "imageio", "skimage.io"),
    *("pytest", "hypothesis", "mypy", "setuptools", "tkinter"),
    *("PyQt5", "PyQt6", "PySide6.QtNetwork", "PySide6.QtTest", "qtpy"),
]
# Files that come along with a library, and that the application never opens.
EXCLUDED_FILES = re.compile(
    "|".join(
        [
            r"/tests?/|/test_files/|/charset_files/|/sample_data/|^skimage/data/|^sklearn/datasets/",
            r"^PySide6/(Qt/)?translations/|opengl32sw|libqgtk3|libqvnc|libqeglfs|libqlinuxfb|egldeviceintegrations",
            r"^onnxruntime/capi/(lib)?onnxruntime\.(so|dll)",  # for C programs; the Python module holds its own copy
            r"^cv2/data/|opencv_videoio_ffmpeg",
        ]
    )
)
# imagecodecs imports each of its sixty codecs by name. These are the ones that DICOM and TIFF files of scans use.
CODECS = "shared shared_cython imcd jpeg jpeg8 ljpeg jpegsof3 jpegls jpeg2k htj2k ccitt deflate zlib lzma zstd png webp"


def own_modules():
    """All of them, as some are imported by name."""
    yield from DATA_PACKAGES
    for package in ("brainmri_app", "brainmri_core"):
        for path in sorted((PACKAGES / package).rglob("*.py")):
            if path.stem != "__main__":
                yield ".".join(path.relative_to(PACKAGES).with_suffix("").parts).removesuffix(".__init__")


def own_data():
    for package in DATA_PACKAGES:
        for path in (PACKAGES / package).iterdir():
            if path.suffix not in (".py", ".sh"):
                yield str(path), package


def licences():
    """Each library's metadata, with its licence. Some also read their own version from it."""
    project = tomllib.loads((HERE.parent / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    for requirement in map(Requirement, project["dependencies"]):
        if not requirement.marker or requirement.marker.evaluate():
            yield from copy_metadata(requirement.name, recursive=True)


def wanted(entries):
    return [entry for entry in entries if not EXCLUDED_FILES.search(Path(entry[0]).as_posix())]


def with_pythons_own_libraries(binaries):
    """Where Python brings a library that the system has too, Qt's need may have put the system's older one in."""
    for name, source, kind in binaries:
        own = Path(sys.base_prefix, "lib", name)
        yield name, str(own) if kind == "BINARY" and own.is_file() else source, kind


analysis = Analysis(
    [str(HERE / "start.py")],
    pathex=[str(PACKAGES)],
    hiddenimports=[
        *own_modules(),
        *collect_submodules("pydicom.pixels"),
        *filter(find_spec, (f"imagecodecs._{codec}" for codec in CODECS.split())),  # releases differ in their names
        "qtawesome",
    ],
    binaries=collect_dynamic_libs("xgboost"),
    datas=[
        *own_data(),
        *licences(),
        *collect_data_files("highdicom"),
        *collect_data_files("xgboost", includes=["VERSION"]),
        *collect_data_files("qtawesome", includes=["fonts/materialdesignicons6-*"]),
    ],
    excludes=EXCLUDED_MODULES,
    noarchive=True,  # loose modules compress better, and the two Windows programs share them
    hooksconfig={"matplotlib": {"backends": ["Agg", "pdf"]}},
)
modules = PYZ(analysis.pure)


def program(name, console):
    icon = str(WORK / "brainmri.ico") if sys.platform == "win32" else None
    return EXE(modules, analysis.scripts, exclude_binaries=True, name=name, console=console, icon=icon)


programs = [program("brainmri", console=True)]
if sys.platform == "win32":  # there, a program either has a console window or cannot print
    programs.append(program("brainmri-viewer", console=False))
COLLECT(*programs, wanted(with_pythons_own_libraries(analysis.binaries)), wanted(analysis.datas), name="brainmri")
