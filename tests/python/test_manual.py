"""Runs the examples of docs/python.md, one after the other."""

import re
from importlib.util import find_spec

import nibabel
import numpy as np

from support import SOURCE


def test_the_examples_do_what_they_say(tmp_path, monkeypatch):
    text = (SOURCE / "docs/python.md").read_text(encoding="utf-8")
    study, mlem, denoiser, with_torch = re.findall(r"```python\n(.*?)```", text, flags=re.S)
    monkeypatch.chdir(tmp_path)
    names = {}

    exec(study, names)
    truth = nibabel.load("scan/truth.nii.gz").get_fdata()
    truth *= names["result"].image.sum() / truth.sum()
    assert np.linalg.norm(names["result"].image - truth) < 0.5 * np.linalg.norm(truth)

    exec(mlem, names)
    expected = names["petrecon"].run(names["study"], {"recon": {"subsets": 1, "iterations": 10}})
    found = names["model"].as_output(names["x"])
    assert np.abs(found - expected.image).max() < 1e-4 * expected.image.max()

    exec(denoiser, names)
    noisy = names["petrecon"].run(names["study"], {"recon.iterations": 4}).image
    denoised = names["model"].as_output(names["x"])
    assert np.linalg.norm(denoised - truth) < 0.8 * np.linalg.norm(noisy - truth)

    if find_spec("torch"):
        exec(with_torch, names)
        model = names["model"]
        fitted = names["image"].detach()
        assert model.log_likelihood(fitted) > model.log_likelihood(model.initial)
