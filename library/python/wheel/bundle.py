"""Makes a wheel self-contained: bundle.py WHEEL FOLDER, on the Debian that built it.

auditwheel would leave out X11's libraries, which Cairo needs and a minimal system lacks.
"""

from __future__ import annotations

import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

# Every Linux has these, and a process can hold only one of each.
SYSTEM_LIBRARY = re.compile(r"(ld-linux.*|lib(c|m|dl|rt|pthread|resolv|gcc_s|stdc\+\+))\.so")


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE).stdout


def needed_libraries(binaries: list[Path]) -> dict[str, Path]:
    listing = output_of("ldd", *binaries)
    if "not found" in listing:
        sys.exit(f"a library is missing:\n{listing}")
    found = re.findall(r"^\s*(\S+) => (/\S+)", listing, flags=re.M)
    return {name: Path(path) for name, path in sorted(found) if not SYSTEM_LIBRARY.match(name)}


def own_name(name: str) -> str:
    """Other packages in the same process must not get our copy in place of theirs."""
    return name.replace(".so", "-petrecon.so", 1)


def bundle_libraries(native: Path) -> list[Path]:
    binaries = sorted(native.iterdir())
    libraries = needed_libraries(binaries)
    for name, path in libraries.items():
        copy = native / own_name(name)
        shutil.copyfile(path, copy)
        output_of("patchelf", "--set-soname", copy.name, copy)
        binaries.append(copy)
    for binary in binaries:
        for name in libraries.keys() & output_of("patchelf", "--print-needed", binary).split():
            output_of("patchelf", "--replace-needed", name, own_name(name), binary)
        output_of("patchelf", "--force-rpath", "--set-rpath", "$ORIGIN", binary)
    strays = [path for path in needed_libraries(binaries).values() if path.parent != native]
    if strays:
        sys.exit(f"these are still taken from the system: {strays}")
    return list(libraries.values())


def bundle_dictionary(native: Path) -> Path:
    """DCMTK needs it to read files that do not state their tags' types."""
    (dictionary,) = Path("/usr/share").glob("libdcmtk*/dicom.dic")
    shutil.copyfile(dictionary, native / dictionary.name)
    return dictionary


def cuda_licence() -> Path | None:
    toolkit = Path(os.environ.get("CUDACXX", "/none/bin/nvcc")).parent.parent
    if not (toolkit / "bin/nvcc").exists():
        return None
    for pattern in ("EULA.txt", "LICENSE", "**/*cuda_runtime*/**/License.txt"):
        for path in toolkit.glob(pattern):
            return path
    sys.exit("CUDA's runtime is linked in, but the toolkit has no EULA.txt; put it there")


def bundle_licences(files: list[Path], folder: Path) -> None:
    lines = ["These packages of Debian are included. Their sources are on snapshot.debian.org.", ""]
    owners = output_of("dpkg-query", "--search", *(f"*/{file.resolve().name}" for file in files))
    for package in sorted({line.split(":")[0] for line in owners.splitlines()}):
        shutil.copyfile(f"/usr/share/doc/{package}/copyright", folder / f"{package}.txt")
        form = "--showformat=${Package}, from the source ${source:Package} ${source:Version}"
        lines.append(output_of("dpkg-query", "--show", form, package))
    shutil.copytree("/usr/share/common-licenses", folder / "common-licenses")
    if licence := cuda_licence():
        shutil.copyfile(licence, folder / "nvidia-cuda.txt")
        lines += ["", "So are NVIDIA's CUDA runtime and CUB: see nvidia-cuda.txt."]
    (folder / "THIRD-PARTY.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")


def main(wheel: Path, folder: Path) -> None:
    def wheel_tool(*arguments: str | Path) -> str:
        return output_of(sys.executable, "-m", "wheel", *arguments)

    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name).resolve()
        wheel_tool("unpack", "--dest", scratch, wheel)
        (content,) = scratch.iterdir()
        native = content / "petrecon/_native"
        (licences,) = content.glob("*.dist-info/licenses")
        bundle_licences([*bundle_libraries(native), bundle_dictionary(native)], licences)
        wheel_tool("pack", "--dest-dir", scratch, content)

        glibc = platform.libc_ver()[1].replace(".", "_")
        tag = f"--platform-tag=manylinux_{glibc}_{platform.machine()}"
        tagged = wheel_tool("tags", tag, *scratch.glob("*.whl")).strip()
        folder.mkdir(exist_ok=True)
        print("The wheel is", shutil.copyfile(scratch / tagged, folder / tagged))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
