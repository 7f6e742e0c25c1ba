"""List-mode scans of a brain that moves, made with none of petrecon's code.

Photon pairs start in the MNI152 template, cross an ellipsoid of water in the head's frame, are
moved by the pose of their moment, and cross a bed on their way to a cylinder of crystals.
`xp` is NumPy or CuPy.
"""

import gzip
import struct
from dataclasses import dataclass
from pathlib import Path

import numpy as np

TICKS = 2400  # each has its own pose
HEAD_MM = np.array([0.0, -18.0, 8.0])  # in the template's RAS
HALF_AXES_MM = np.array([84.0, 104.0, 92.0])
SCANNER_MM = np.array([7.0, -8.0, 14.0])
LESIONS_MM = [(30, 20, 25), (-35, -50, 30), (15, -70, -10)]
WATER_PER_MM, BED_PER_MM = 0.0096, 0.012
BED_A_MM, BED_HALF_WIDTH_MM = (-168, -152), 120
MM_PER_PS = 0.149896229
C11_HALF_LIFE_S = 1221.84


@dataclass(frozen=True)
class Scanner:
    rings: int
    crystals: int
    radius_mm: float
    pitch_mm: float
    has_tof: bool

    def config(self):
        if self == MMR:
            return '"siemens-mmr"'
        bins = 2 * round(self.crystals / np.pi * np.arcsin(150 / self.radius_mm)) + 1
        return f"""{{ rings = {self.rings}; crystals_per_ring = {self.crystals};
    radius_mm = {self.radius_mm}; ring_pitch_mm = {self.pitch_mm};
    energy_window_kev = (430, 610); energy_resolution = 0.145;
    sinogram = {{ tangential_bins = {bins}; }};
    tof = {{ fwhm_ps = 375; bin_ps = 169; bins = {21 * self.has_tof}; }}; }}"""


TOF = Scanner(40, 384, 280, 5, has_tof=True)
MMR = Scanner(64, 504, 335, 4.0625, has_tof=False)
COARSE = Scanner(26, 176, 210, 7.7, has_tof=True)  # few enough pairs for a CPU


@dataclass(frozen=True)
class Scan:
    scanner: Scanner = TOF
    seconds: int = 600
    feet_first: bool = False
    offset_mm: tuple = (0, 0, 0)  # of the files' coordinates from the template's
    clock_s: int = 0  # the time of the first event
    reverses: bool = False  # white matter fades while grey matter fills, after 30 s without tracer
    is_round: bool = False  # a ball with a shell, in place of the brain
    has_background: bool = False  # a bed, randoms and scatter


def read_nifti(path):
    """The values as [x, y, z] or [x, y, z, frame], and the sform."""
    with (gzip.open if str(path).endswith(".gz") else open)(path, "rb") as file:
        data = file.read()
    rank, *size = struct.unpack_from("<8h", data, 40)
    kind = {2: "u1", 4: "<i2", 16: "<f4", 64: "<f8"}[struct.unpack_from("<h", data, 70)[0]]
    values = np.frombuffer(data, kind, offset=int(struct.unpack_from("<f", data, 108)[0]))
    affine = np.frombuffer(data, "<f4", 12, 280).reshape(3, 4)
    return values.reshape(size[:rank], order="F").astype(float), affine


def write_nifti(path, values, voxel_mm, first_mm):
    header = bytearray(352)
    struct.pack_into("<i", header, 0, 348)
    struct.pack_into("<8h", header, 40, 3, *values.shape, 1, 1, 1, 1)
    struct.pack_into("<2h", header, 70, 16, 32)
    struct.pack_into("<4f", header, 76, 1, *[voxel_mm] * 3)
    struct.pack_into("<f", header, 108, 352)
    struct.pack_into("<h", header, 254, 1)
    struct.pack_into("<12f", header, 280, *np.c_[voxel_mm * np.eye(3), first_mm].flat)
    header[344:348] = b"n+1\0"
    Path(path).write_bytes(header + values.astype("<f4").tobytes("F"))


def voxel_places(shape, affine):
    return np.moveaxis(np.indices(shape[:3]), 0, -1) @ affine[:, :3].T + affine[:, 3]


def tissues(data, is_round=False):
    """The shares of grey and white matter, and the voxels' places. Lesions are hot grey matter."""
    (grey, affine), (white, _) = (
        read_nifti(Path(data) / f"mni152-brain/{name}_2mm.nii.gz") for name in ("gm", "wm")
    )
    grey, white, places = grey / 255, white / 255, voxel_places(grey.shape, affine)
    if is_round:
        depth = np.linalg.norm((places - HEAD_MM) / (68, 72, 70), axis=-1)
        return 1.0 * (depth < 1) * (depth > 0.7), 1.0 * (depth <= 0.7), places
    for centre in LESIONS_MM:
        grey[np.linalg.norm(places - centre, axis=-1) < 8] = 2
    return grey, white, places


def rotations(angles):
    """Rz Ry Rx for each row of angles."""
    result = np.eye(3)
    for axis in range(3):
        a, b = (axis + 1) % 3, (axis + 2) % 3
        turn = np.tile(np.eye(3), (len(angles), 1, 1))
        turn[:, a, a] = turn[:, b, b] = np.cos(angles[:, axis])
        turn[:, b, a] = np.sin(angles[:, axis])
        turn[:, a, b] = -turn[:, b, a]
        result = turn @ result
    return result


def dot(a, b):
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


class Photons:
    """Points and directions are arrays of three rows, in RAS from the middle of the head."""

    def __init__(self, xp, scan, seed):
        self.xp, self.scan, self.random = xp, scan, xp.random.default_rng(seed)
        self.half_axes = self.array(HALF_AXES_MM[:, None])
        cosines = np.linspace(-1, 1, 4001)
        kept = 1 / (2 - cosines)
        shares = np.cumsum(kept**2 * (kept + 1 / kept - 1 + cosines**2))
        # Klein and Nishina's angles at 511 keV serve all orders, as the window is narrow.
        self.cosines = self.array(
            np.interp(np.arange(0.5, 4096) / 4096, shares / shares[-1], cosines)
        )

    def array(self, values):
        return self.xp.asarray(values, dtype="f4")

    def uniform(self, count):
        return self.random.random(count, dtype=np.float32)

    def normal(self, count):
        return self.random.standard_normal(count, dtype=np.float32)

    def whole(self, count, end):
        return (self.random.random(count) * end).astype("i4")

    def directions(self, count, steepest=1.0):
        xp = self.xp
        up, angle = steepest * (2 * self.uniform(count) - 1), 2 * np.pi * self.uniform(count)
        flat = xp.sqrt(1 - up * up)
        return xp.stack([flat * xp.cos(angle), flat * xp.sin(angle), up])

    def exits_mm(self, point, way):
        """How far it is to the head's surface, ahead and behind."""
        point, way = point / self.half_axes, way / self.half_axes
        a, b = dot(way, way), dot(point, way)
        root = self.xp.sqrt(self.xp.maximum(b * b - a * (dot(point, point) - 1), 0))
        return (root - b) / a, (root + b) / a

    def scatter(self, point, way):
        """Where photons last scattered, their directions, and whether the window takes them."""
        xp = self.xp
        point, way = point.copy(), way.copy()
        energy, active = xp.ones(point.shape[1], "f4"), xp.arange(point.shape[1])
        for _ in range(5):
            path = -xp.log1p(-self.uniform(len(active))) * energy[active] ** 0.4 / WATER_PER_MM
            hit = xp.flatnonzero(path < self.exits_mm(*self.take(active, point, way))[0])
            cosine = self.cosines[self.whole(len(hit), 4096)]
            active, path = active[hit], path[hit]
            energy[active] = energy[active] / (1 + energy[active] * (1 - cosine))
            active, path, cosine = self.take(
                xp.flatnonzero(energy[active] > 0.68), active, path, cosine
            )
            if len(active) == 0:
                break
            old, side = way[:, active], self.directions(len(active))
            side -= dot(side, old) * old
            point[:, active] += path * old
            way[:, active] = cosine * old + side * xp.sqrt(
                (1 - cosine**2) / (dot(side, side) + 1e-12)
            )
        measured = 511 * (energy + 0.145 / 2.355 * xp.sqrt(energy) * self.normal(len(energy)))
        return point, way, (measured > 430) & (measured < 610) & (energy > 0.68)

    def take(self, chosen, *arrays):
        return [array.take(chosen, axis=-1) for array in arrays]

    def leave_head(self, point, tick):
        """The ticks of the pairs that come out, and the point and direction of either photon."""
        xp = self.xp
        if not self.scan.has_background:
            # No steeper pair meets the rings, however the head is tilted.
            way = self.directions(len(tick), 0.68)
            ahead, behind = self.exits_mm(point, way)
            kept = self.uniform(len(tick)) < xp.exp(-WATER_PER_MM * (ahead + behind))
            tick, point, way = self.take(xp.flatnonzero(kept), tick, point, way)
            return tick, (point, way), (point, -way)
        way = self.directions(len(tick))
        *first, kept = self.scatter(point, way)
        tick, point, way, *first = self.take(xp.flatnonzero(kept), tick, point, way, *first)
        *second, kept = self.scatter(point, -way)
        tick, *both = self.take(xp.flatnonzero(kept), tick, *first, *second)
        return tick, both[:2], both[2:]

    def passes_bed(self, point, way):
        xp = self.xp
        a = [(edge - point[1]) / way[1] for edge in BED_A_MM]
        r = [(sign * BED_HALF_WIDTH_MM - point[0]) / way[0] for sign in (-1, 1)]
        enters = xp.maximum(xp.maximum(xp.minimum(*a), xp.minimum(*r)), 0)
        chord = xp.maximum(xp.minimum(xp.maximum(*a), xp.maximum(*r)) - enters, 0)
        return self.uniform(len(chord)) < xp.exp(-BED_PER_MM * chord)

    def detect(self, pose, point, way):
        """The ring, the place in it, and the path's length. `pose` leads to the scanner's centre."""
        xp, scanner = self.xp, self.scan.scanner
        point = [dot(row, point) + row[3] for row in pose]
        way = [dot(row, way) for row in pose]
        flat, along = 1 - way[2] ** 2 + 1e-6, point[0] * way[0] + point[1] * way[1]
        room = scanner.radius_mm**2 - point[0] ** 2 - point[1] ** 2
        path = (xp.sqrt(along**2 + flat * room) - along) / flat
        right, up, high = (point[n] + path * way[n] for n in range(3))
        sign = 1 if self.scan.feet_first else -1
        ring = xp.floor(sign * high / scanner.pitch_mm + scanner.rings / 2)
        place = xp.rint(xp.arctan2(sign * right, up) * (scanner.crystals / 2 / np.pi))
        if self.scan.has_background:
            ring = xp.where(self.passes_bed(point, way), ring, -1)
        return ring, place.astype("i4") % scanner.crystals, path

    def record(self, tick, rings, places, bins, is_delayed=0):
        """The rows of events.npy for the pairs that the scanner takes."""
        xp, scan, scanner = self.xp, self.scan, self.scan.scanner
        kept = abs(bins) <= 10
        for ring, place in zip(rings, places, strict=True):
            kept &= (ring >= 0) & (ring < scanner.rings)
            if scanner == MMR:
                kept &= place % 9 != 0
        tick, bins, *ends = self.take(xp.flatnonzero(kept), tick, bins, *rings, *places)
        crystals = [ends[n] * scanner.crystals + ends[2 + n] for n in range(2)]
        tick_ms = 1000 * scan.seconds // TICKS
        time_ms = 1000 * scan.clock_s + tick * tick_ms + self.whole(len(tick), tick_ms)
        columns = [*crystals, bins, time_ms, xp.full(len(tick), is_delayed)]
        return xp.stack([c.astype("i4") for c in columns[: 4 + scan.has_background]], axis=1)

    def pairs(self, point, tick, poses):
        xp = self.xp
        tick, first, second = self.leave_head(point, tick)
        pose = poses.take(tick, axis=-1)
        rings, places, paths = zip(
            self.detect(pose, *first), self.detect(pose, *second), strict=True
        )
        late_ps = (paths[1] - paths[0]) / (2 * MM_PER_PS) + 375 / 2.355 * self.normal(len(tick))
        return self.record(tick, rings, places, xp.rint(late_ps / 169) * self.scan.scanner.has_tof)

    def randoms(self, tick, is_delayed):
        scanner, count = self.scan.scanner, len(tick)
        rings = [self.whole(count, scanner.rings) for _ in range(2)]
        first = self.whole(count, scanner.crystals)
        second = first + scanner.crystals // 8 + self.whole(count, 3 * scanner.crystals // 4 + 1)
        return self.record(tick, rings, (first, second % scanner.crystals), 0 * tick, is_delayed)


def curves(scan):
    """The activities of grey and white matter at each tick."""
    times_s = (np.arange(TICKS) + 0.5) * scan.seconds / TICKS
    late, decay = times_s / scan.seconds, 0.5 ** (times_s / C11_HALF_LIFE_S)
    if not scan.reverses:
        return decay, 0.25 * decay
    arrived = np.clip((times_s - 30) / 15, 0, 1)
    return arrived * decay * (0.25 + 0.75 * late), arrived * decay * (1 - 0.75 * late)


def pose_table(scan, motion):
    """`motion` has mm and degrees about the head's middle, for each tick."""
    angles, middle = np.radians(motion[:, 3:]), HEAD_MM + scan.offset_mm
    onsets = scan.clock_s + np.arange(TICKS) * scan.seconds / TICKS
    return np.c_[onsets, motion[:, :3] + middle - rotations(angles) @ middle, angles]


def write_poses(path, table):
    names = "onset trans_x trans_y trans_z rot_x rot_y rot_z".replace(" ", "\t")
    np.savetxt(path, table, "%.9g", "\t", header=names, comments="")


def make_events(xp, data, scan, motion, prompts, seed):
    """Scans that differ only in motion and seed have the same expected decays."""
    photons = Photons(xp, scan, seed)
    *shares, places = tissues(data, scan.is_round)
    shifts = motion[:, :3] + HEAD_MM - SCANNER_MM
    poses = np.concatenate([rotations(np.radians(motion[:, 3:])), shifts[:, :, None]], axis=2)
    poses = photons.array(np.ascontiguousarray(np.moveaxis(poses, 0, -1)))
    places = photons.array(np.ascontiguousarray((places.reshape(-1, 3) - HEAD_MM).T))
    rates = np.array(
        [share.sum() * curve for share, curve in zip(shares, curves(scan), strict=True)]
    )
    rates *= prompts * (12 if scan.has_background else 12.5) / rates.sum()
    decays = np.random.default_rng(seed).poisson(rates)
    voxels = []
    for share in shares:
        sums = np.cumsum(share) / share.sum()
        voxels.append(xp.asarray(np.searchsorted(sums, np.arange(0.5, 1 << 21) / (1 << 21)), "i4"))
    batch = max(1, int((1e5 if xp is np else 1e7) * TICKS / decays.sum()))
    rows = []
    for first in range(0, TICKS, batch):
        own = []
        for table, counts in zip(voxels, decays[:, first : first + batch], strict=True):
            if counts.sum() == 0:
                continue
            ends = xp.asarray(np.cumsum(counts))
            tick = first + xp.searchsorted(ends, xp.arange(int(counts.sum())), side="right")
            point = places.take(table[photons.whole(len(tick), len(table))], axis=1)
            point += 2 * photons.uniform(point.shape) - 1
            own.append(photons.pairs(point, tick, poses))
            if scan.has_background:
                own += [photons.randoms(tick[::30], is_delayed) for is_delayed in (0, 1)]
        if own:
            events = xp.concatenate(own)
            events = events[xp.argsort(events[:, 3])]
            rows.append(events if xp is np else events.get())
    return np.concatenate(rows)


def write_study(folder, scan, voxel_mm):
    """The maps, and scan.cfg, which lacks only the prompts and the output."""
    first_mm = -2 * np.ceil(HALF_AXES_MM / 2 + 3)
    places = voxel_places((1 - first_mm).astype(int), np.c_[2 * np.eye(3), first_mm])
    inside = np.clip(0.5 + 46 * (1 - np.linalg.norm(places / HALF_AXES_MM, axis=-1)), 0, 1)
    write_nifti(
        folder / "mu.nii", 10 * WATER_PER_MM * inside, 2, first_mm + HEAD_MM + scan.offset_mm
    )
    centre = SCANNER_MM + scan.offset_mm
    corner = centre + np.array([2 - BED_HALF_WIDTH_MM, BED_A_MM[0] + 2, -198])
    write_nifti(folder / "bed.nii", np.full((60, 4, 100), 10 * BED_PER_MM), 4, corner)
    size = ", ".join(str(round(mm / voxel_mm)) for mm in (200, 240, 200))
    (folder / "scan.cfg").write_text(f"""scanner = {scan.scanner.config()};
{"" if scan.scanner.has_tof else "tof = { bins = 0; };"}
data = {{ mode = "listmode"; mu_map = {'("mu.nii", "bed.nii")' if scan.has_background else '"mu.nii"'};
    duration_s = {scan.seconds}; }};
corrections = {{ scatter = "{"auto" if scan.has_background else "none"}"; }};
study = {{ isotope = "C-11"; position = "{"FFS" if scan.feet_first else "HFS"}"; }};
image = {{ size = ({size}); voxel_mm = {voxel_mm}; scanner_centre_mm = {tuple(centre.tolist())}; }};
output = {{ filter_fwhm_mm = {2 * voxel_mm}; }};
""")
