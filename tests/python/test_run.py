"""petrecon.run, its configs, and the command."""

import json
import os
import signal
import subprocess

import nibabel
import numpy as np
import pytest

import petrecon
from support import PROGRAM, python_with_package

QUICK = {"recon.iterations": 2, "recon.subsets": 4, "output.image": None}


def test_run_gives_the_programs_bits(scans, device, tmp_path):
    image = tmp_path / "own.nii.gz"
    options = ["--set=recon.iterations=2", "--set=recon.subsets=4", f"--set=output.image={image}"]
    subprocess.run([PROGRAM, "run", scans("tof"), f"--device={device}", *options], check=True)
    expected = nibabel.load(image)
    sidecar = json.loads((tmp_path / "own.json").read_text())

    as_dict = {"extends": scans("tof"), "recon": {"iterations": 2}, "recon.subsets": np.int64(4)}
    for config, overrides in ((scans("tof"), QUICK), ({**as_dict, "output": None}, None)):
        result = petrecon.run(config, overrides, device=device)
        assert result.image.dtype == np.float32 and result.image.max() > 0
        assert result.image.tobytes() == np.asarray(expected.dataobj).tobytes()
        assert np.array_equal(result.affine, expected.affine)
        assert result.sidecar["Units"] == sidecar["Units"]
        assert result.diagnostics == sidecar["petrecon"]["Diagnostics"]
        assert result.path is None


def test_paths_start_from_the_working_folder_and_stay_text(scans, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name = 'a "b"; c, (é).nii'
    config = {"extends": os.path.relpath(scans("sinogram")), "output": {"image": name}}
    assert petrecon.run(config).path == tmp_path / name
    assert petrecon.run(config, {"output.image": "x" + name}).path == tmp_path / ("x" + name)
    with pytest.raises(petrecon.InputError, match="force=True"):
        petrecon.run(config, {"recon.iterations": 1})
    petrecon.run(config, {"recon.iterations": 1}, force=True)


def test_saved_corrections_need_a_named_image(scans, tmp_path):
    overrides = {**QUICK, "output.save.sensitivity": True}
    with pytest.raises(petrecon.InputError, match=r"save\.sensitivity: .* set output\.image"):
        petrecon.run(scans("tiny"), overrides)
    result = petrecon.run(scans("tiny"), {**overrides, "output.image": tmp_path / "a.Nii.gz"})
    assert result.image.max() > 0 and (tmp_path / "a_sensitivity.nii").exists()


def test_frames_are_the_last_axis(scans):
    assert petrecon.run(scans("frames"), QUICK).image.shape == (23, 21, 9, 2)


@pytest.mark.parametrize("start", [petrecon.run, petrecon.Model])
def test_errors_have_the_programs_messages(start, scans):
    with pytest.raises(petrecon.InputError, match=r'<config>: unknown .* "recon\.iterations"'):
        start({"recon": {"iteratoins": 2}})
    with pytest.raises(petrecon.InputError, match=r"recon\.subsets: 99 subsets are more than"):
        start(scans("sinogram"), {"recon.subsets": 99})
    with pytest.raises(petrecon.InputError, match="expected auto, cpu, cuda"):
        start(scans("sinogram"), device="gpu")
    with pytest.raises(petrecon.InputError, match=r"missing\.cfg"):
        start("missing.cfg")
    with pytest.raises(petrecon.InputError, match="is a sweep"):
        start(scans("sinogram"), {"sweep": [{"key": "recon.iterations", "values": (1, 2)}]})


@pytest.mark.parametrize(
    ("config", "overrides", "kind", "words"),
    [
        (3, None, TypeError, "a path or a dict"),
        ({}, ["recon.subsets=1"], TypeError, "must be a dict"),
        ({"recon": {"subsets": {1}}}, None, TypeError, "recon.subsets: .* set"),
        ({"recon": {"subsets": np.nan}}, None, petrecon.InputError, "not a finite"),
        ({}, {"image.initial": np.ones((9, 9, 10))}, TypeError, "image.initial: .* give the path"),
        (
            {"data.mu_map": nibabel.Nifti1Image(np.ones((2, 2, 2)), None)},
            None,
            TypeError,
            "save it",
        ),
        ({"a = 1; b": 2}, None, petrecon.InputError, "is no key"),
        ({"recon": {"subsets": 1}, "recon.subsets": 2}, None, petrecon.InputError, "twice"),
        ({}, {"output.label": "a\0b"}, petrecon.InputError, "control character"),
    ],
)
def test_mistaken_configs_are_explained(config, overrides, kind, words):
    with pytest.raises(kind, match=words):
        petrecon.run(config, overrides)


@pytest.mark.parametrize("start", [petrecon.run, petrecon.Model])
def test_progress_goes_to_pythons_stderr(start, scans, capsys):
    start(scans("sinogram"), QUICK)
    assert "sensitivity: " in capsys.readouterr().err
    start(scans("sinogram"), QUICK, quiet=True)
    assert "sensitivity: " not in capsys.readouterr().err


def test_ctrl_c_stops_the_program(scans, tmp_path):
    script = "import petrecon; petrecon.run(sys.argv[1], {'recon.iterations': 10000}, device='cpu')"
    config = tmp_path / "long.cfg"
    config.write_text(f'extends = "{scans("tof")}"; output = {{ image = "long.nii"; }};')
    with subprocess.Popen(python_with_package(script, config), stderr=-1, text=True) as process:
        next(line for line in process.stderr if line.startswith("data: "))
        process.send_signal(signal.SIGINT)
        assert "KeyboardInterrupt" in process.stderr.read()
    assert not (tmp_path / "long.nii").exists()


def test_the_command_is_the_program():
    command = python_with_package("from petrecon._command import main; main()", "init", "osem")
    expected = subprocess.check_output([PROGRAM, "init", "osem"])
    assert subprocess.check_output(command) == expected
