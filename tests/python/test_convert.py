"""petrecon-convert gate, on GATE's files and on others that are written here."""

import json
import re

import numpy as np
import pytest
import uproot

import petrecon
from petrecon.convert.command import main

LEVELS = ("rsector", "module", "crystal", "layer")


def convert(*arguments):
    return main(["gate", *map(str, arguments)])


@pytest.mark.parametrize(
    ("name", "delayeds", "tolerance_mm"),
    [
        ("gate10-points/coincidences.root", 224, 0.002),
        ("gate10-points/offline.root", 0, 0.002),
        ("gate9-layout/pet.root", 224, 0.3),  # its hits lie anywhere in their crystals
    ],
)
def test_the_sources_are_in_their_places(open_formats, tmp_path, name, delayeds, tolerance_mm):
    path = open_formats / name
    truth = json.loads((path.parent / "truth.json").read_text())
    assert convert(path, tmp_path) == 0

    events, table_mm = np.load(tmp_path / "events.npy"), np.load(tmp_path / "crystals.npy")
    assert (len(events), events[:, 4:].sum(), len(table_mm)) == (6858 + delayeds, delayeds, 2560)
    centres_mm = [event["centres_mm"] for event in truth["Coincidences"]["first"]]
    assert np.allclose(table_mm[events[:2, :2]] * [1, 1, -1], centres_mm, atol=tolerance_mm)

    result = petrecon.run(tmp_path / "reconstruct.cfg")
    assert result.sidecar["petrecon"]["Frames"][0].get("Randoms", 0) == pytest.approx(delayeds)
    places = np.indices(result.image.shape).reshape(3, -1).T @ result.affine[:3, :3].T
    places += result.affine[:3, 3]
    for source in truth["sources"]:
        place = np.multiply(source["mm"], [-1, -1, 1])
        near = result.image.ravel() * (np.linalg.norm(places - place, axis=1) < 10)
        assert near.sum() / result.image.sum() > 0.5 * source["bq"] / 7e6
        assert np.linalg.norm(np.average(places, axis=0, weights=near) - place) < 1.5


def test_hits_alone_are_refused(open_formats, tmp_path, capsys):
    for name in ("b1-tree-common-output.root", "data-only-hits-tree-small-size.root"):
        assert convert(open_formats / "gate9-hits" / name, tmp_path / "out") == 2
        assert "no coincidences: it holds only hits" in capsys.readouterr().err
        assert not (tmp_path / "out").exists()


def staggered_centres_mm(sector, module, crystal, layer):
    """Two layers, sectors that alternate in z, and a first sector that is turned."""
    angle = np.radians(7 + 30 * sector)
    x, y = 70 + 10 * layer, 2.3 * (crystal % 6 - 2.5)
    z = 2.3 * (crystal // 6 - 2) + 25 * (module - 1) + 7 * (sector % 2)
    return np.stack(
        [x * np.cos(angle) - y * np.sin(angle), x * np.sin(angle) + y * np.cos(angle), z]
    )


def gate9_columns(count=2500, offset_s=0.0, seed=1):
    random = np.random.default_rng(seed)
    times_s = np.sort(random.uniform(5, 7, count))
    columns = {"time1": times_s, "time2": times_s + offset_s + random.uniform(0, 4e-9, count)}
    for n in "12":
        ids = [random.integers(0, size, count) for size in (12, 3, 30, 2)]
        inside_mm = random.uniform(-1, 1, (3, count))
        for level, values in zip(LEVELS, ids):
            columns[f"{level}ID{n}"] = values.astype("i4")
        for axis, values in zip("XYZ", staggered_centres_mm(*ids) + inside_mm):
            columns[f"globalPos{axis}{n}"] = values.astype("f4")
    return columns


def write_root(path, **trees):
    with uproot.recreate(path) as file:
        for name, columns in trees.items():
            file.mktree(name, {key: values.dtype for key, values in columns.items()}).extend(
                columns
            )
    return path


ALL_CENTRES_MM = staggered_centres_mm(*np.indices((12, 3, 30, 2)).reshape(4, -1)).T


def test_split_files_give_every_crystal(tmp_path, monkeypatch):
    """As in GATE 9's newer output, only the times tell the delayeds. Many crystals have no hit."""
    monkeypatch.setattr("petrecon.convert.gate_trees.CHUNK_EVENTS", 700)
    monkeypatch.setattr("petrecon.convert.gate.CHUNK_EVENTS", 700)
    parts = [gate9_columns(50, 5e-7, 3), gate9_columns(1200), gate9_columns(1200, seed=2)]
    paths = [write_root(tmp_path / f"{n}.root", tree=part) for n, part in enumerate(parts)]
    assert convert(*paths, tmp_path / "out", "--tof-fwhm-ps=400") == 0

    table_mm, events = np.load(tmp_path / "out/crystals.npy"), np.load(tmp_path / "out/events.npy")
    assert np.abs(table_mm * [1, 1, -1] - ALL_CENTRES_MM).max() < 0.2
    assert events[:, 4].tolist() == [0] * 2400 + [1] * 50
    hits_z_mm = np.concatenate([part["globalPosZ2"] for part in parts[1:] + parts[:1]])
    assert np.abs(table_mm[events[:, 1], 2] + hits_z_mm).max() < 1.2
    assert (events[:, 2].min(), events[:, 2].max()) == (0, 40)
    assert 1990 < events[:, 3].max() < 2000


def test_pairs_and_sectors_without_events_are_not_counted(tmp_path):
    """GATE 10's sorter can limit the axial distance, and a sector may be switched off."""
    columns = gate9_columns(6000)
    z_mm = [staggered_centres_mm(*(columns[f"{level}ID{n}"] for level in LEVELS))[2] for n in "12"]
    apart_mm = np.abs(z_mm[0] - z_mm[1])
    kept = (apart_mm < 30) & (columns["rsectorID1"] != 4) & (columns["rsectorID2"] != 4)
    path = write_root(tmp_path / "in.root", Coincidences={k: v[kept] for k, v in columns.items()})
    assert convert(path, tmp_path) == 0

    table_mm, events = np.load(tmp_path / "crystals.npy"), np.load(tmp_path / "events.npy")
    live_mm = np.delete(ALL_CENTRES_MM.reshape(12, -1, 3), 4, axis=0).reshape(-1, 3)
    assert np.abs(table_mm * [1, 1, -1] - live_mm).max() < 0.2
    assert np.abs(table_mm[events[:, 0], 2] + z_mm[0][kept]).max() < 0.2
    limit = re.search(r"max_axial_mm = (.*?);", (tmp_path / "reconstruct.cfg").read_text())
    assert float(limit[1]) == pytest.approx(apart_mm[kept].max(), abs=0.3)
    assert np.ptp(table_mm[events[:, :2], 2], axis=1).max() < float(limit[1])


def test_files_that_are_not_one_scan_are_refused(tmp_path, capsys):
    prompts, others = gate9_columns(), gate9_columns(seed=2)
    first = write_root(tmp_path / "a.root", Coincidences=prompts, delay=gate9_columns(50, 5e-7, 3))
    for columns, words in (
        (prompts, "would count twice"),
        (without("layerID")(others), "different branches"),
        (others, "b.root has no delayeds"),
    ):
        second = write_root(tmp_path / "b.root", Coincidences=columns)
        assert convert(first, second, tmp_path / "out") == 2
        assert words in capsys.readouterr().err
    assert convert(first, second, tmp_path / "out", "--delayeds=none") == 0


def test_a_given_table_needs_no_ids(tmp_path, capsys):
    columns = {key: values for key, values in gate9_columns(20).items() if "ID" not in key}
    path = write_root(tmp_path / "in.root", Coincidences=columns)
    assert convert(path, tmp_path / "out") == 2
    assert "--crystals" in capsys.readouterr().err

    np.savetxt(tmp_path / "table.csv", ALL_CENTRES_MM, delimiter=",", header="x,y,z", comments="")
    assert convert(path, tmp_path / "out", "--crystals", tmp_path / "table.csv") == 0
    first = np.load(tmp_path / "out/crystals.npy")[np.load(tmp_path / "out/events.npy")[:, 0]]
    assert np.abs(first[:, 0] - columns["globalPosX1"]).max() < 1.3
    assert "bins = 0" in (tmp_path / "out/reconstruct.cfg").read_text()

    assert convert(path, tmp_path / "out", "--crystals", tmp_path / "table.csv") == 2
    assert "--force" in capsys.readouterr().err
    np.save(tmp_path / "cm.npy", ALL_CENTRES_MM / 10)
    assert convert(path, tmp_path / "out", "--force", "--crystals", tmp_path / "cm.npy") == 2
    assert "from the nearest row" in capsys.readouterr().err


def without(*words):
    return lambda c: {key: c[key] for key in c if not any(word in key for word in words)}


def bent(c):
    return c | {f"globalPosZ{n}": c[f"globalPosZ{n}"] * (1 + c[f"layerID{n}"]) for n in "12"}


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda c: c | {"rotationAngle": c["time1"]}, "rotationAngle varies"),
        (lambda c: c | {"time2": c["time2"] * np.nan}, "out of all range"),
        (lambda c: {key: c[key][:0] for key in c}, "no prompt coincidences"),
        (lambda c: {key: c[key][:12] for key in c}, "too few"),
        (without("globalPos"), "lacks the positions"),
        (without("crystalID"), "not those of single crystals"),
        (bent, "not repeated about the z axis"),
    ],
)
def test_unusable_files_are_refused(tmp_path, capsys, change, words):
    path = write_root(tmp_path / "in.root", Coincidences=change(gate9_columns()))
    assert convert(path, tmp_path / "out") == 2
    assert words in capsys.readouterr().err


def test_other_mistakes_are_explained(tmp_path, capsys):
    path = write_root(tmp_path / "in.root", low=gate9_columns(), high=gate9_columns(seed=2))
    (tmp_path / "cut.root").write_bytes(path.read_bytes()[:30000])
    (tmp_path / "text.root").write_text("no")
    for arguments, words in (
        ([path], "name one with --prompts"),
        ([path, "--prompts=other"], "only high, low"),
        ([path, path], "named twice"),
        ([tmp_path / "cut.root", "--prompts=high"], "cannot be read"),
        ([tmp_path / "text.root"], "cannot be read"),
        ([tmp_path / "none.root"], "is not a file"),
    ):
        inputs = [argument for argument in arguments if not isinstance(argument, str)]
        assert convert(*inputs, tmp_path / "out", *arguments[len(inputs) :]) == 2
        assert words in capsys.readouterr().err
    assert convert(path, tmp_path / "out", "--prompts=low") == 0
