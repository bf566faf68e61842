"""Compile and load engine.cc, which keeps Python out of Geant4's stepping loop."""

import ctypes
import functools
import hashlib
import os
import shlex
import shutil
import subprocess
from pathlib import Path

from emshower.cache import user_cache
from emshower.data.errors import InputError

SOURCE = Path(__file__).with_suffix(".cc")


def _geant4(option: str) -> str:
    return subprocess.run(["geant4-config", option], capture_output=True, text=True, check=True).stdout.strip()


def _compiled() -> Path:
    """The shared library for this source and this Geant4, from the user's cache if it is there."""
    if not (shutil.which("geant4-config") and shutil.which("g++")):
        raise InputError("Geant4 or g++ is missing: add Snakemake's option `--sdm conda`, which installs them")
    prefix = Path(_geant4("--prefix")).resolve()
    key = hashlib.sha256(SOURCE.read_bytes() + f"{prefix} {_geant4('--version')}".encode()).hexdigest()[:16]
    if not (path := user_cache() / f"geant4-{key}.so").exists():
        partial = path.with_suffix(f".{os.getpid()}")
        linked = [*shlex.split(_geant4("--libs-without-gui")), f"-Wl,-rpath,{prefix}/lib"]
        flags = [*shlex.split(_geant4("--cflags-without-gui")), f"-I{prefix}/include", "-w", "-O2", "-shared", "-fPIC"]
        subprocess.run(["g++", *flags, SOURCE, "-o", partial, "-Wl,--as-needed", *linked], check=True)
        partial.replace(path)
    return path


@functools.cache
def engine() -> ctypes.CDLL:
    loaded = ctypes.CDLL(str(_compiled()))
    text, real, whole, flag, address = ctypes.c_char_p, ctypes.c_double, ctypes.c_long, ctypes.c_bool, ctypes.c_void_p
    signatures = {
        "add_slab": (flag, [text, real, real, real, flag]),
        "start": (None, [real, real, flag]),
        "code_of": (ctypes.c_int, [text]),
        "fire": (flag, [address, whole, whole, real]),
        "event_particles": (address, [ctypes.POINTER(whole)]),
        "event_hits": (address, [ctypes.POINTER(whole)]),
        "stop": (None, []),
    }
    for name, signature in signatures.items():
        function = getattr(loaded, name)
        function.restype, function.argtypes = signature
    return loaded
