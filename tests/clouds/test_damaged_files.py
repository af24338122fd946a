import contextlib
import random
import re
import struct

import lzf
import numpy as np
import pytest

from asbuilt.errors import InputError
from asbuilt.formats.clouds import read_cloud, write_cloud
from asbuilt.geometry import mesh

COUNTED = ["a.ply", "text.ply", "mesh.ply", "a.las", "a.laz", "a.e57", "a.pcd", "text.pcd"]
COUNTED += ["packed.pcd", "a.pts", "a.ptx", "a.stl", "text.stl"]


@pytest.fixture(scope="module")
def whole(tmp_path_factory, site_cloud):
    """The bytes of a small, sound file of each kind."""
    folder, cloud = tmp_path_factory.mktemp("whole"), site_cloud(42)
    files = {}
    for name in ("a.ply", "a.las", "a.laz", "a.e57", "a.csv"):
        write_cloud(folder / name, cloud)
        files[name] = (folder / name).read_bytes()
    points = (cloud.points - cloud.stations[0]).astype("<f4") / 4000
    rows = b"".join(b"%.5f %.5f %.5f\n" % tuple(point) for point in points)
    ply = b"ply\nformat %b 1.0\nelement vertex 42\n" + b"".join(
        b"property float %c\n" % axis for axis in b"xyz"
    )
    ply += b"element face 2\nproperty list uchar int vertex_indices\nend_header\n"
    files["text.ply"] = ply % b"ascii" + rows + b"3 0 1 2\n4 2 3 4 5\n"
    faces = struct.pack("<B3iB4i", 3, 0, 1, 2, 4, 2, 3, 4, 5)
    files["mesh.ply"] = ply % b"binary_little_endian" + points.tobytes() + faces
    pcd = b"FIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nCOUNT 1 1 1\nWIDTH 42\nHEIGHT 1\nPOINTS 42\nDATA "
    packed = lzf.compress(points.T.tobytes(), 1000)
    files["a.pcd"] = pcd + b"binary\n" + points.tobytes()
    files["text.pcd"] = pcd + b"ascii\n" + rows
    files["packed.pcd"] = (
        pcd + b"binary_compressed\n" + struct.pack("<II", len(packed), 504) + packed
    )
    files["a.pts"] = b"42\n" + rows
    pose = b"1 2 3\n1 0 0\n0 1 0\n0 0 1\n1 0 0 0\n0 1 0 0\n0 0 1 0\n1 2 3 1\n"
    files["a.ptx"] = b"42\n1\n" + pose + rows
    facets = [bytes(12) + corners.tobytes() + bytes(2) for corners in points.reshape(-1, 9)]
    files["a.stl"] = b"solid".ljust(80) + struct.pack("<I", 14) + b"".join(facets)
    files["text.stl"] = b"solid a\n" + re.sub(rb"(?m)^(?=.)", b"vertex ", rows) + b"endsolid"
    files["a.obj"] = re.sub(rb"(?m)^(?=.)", b"v ", rows) + b"f 1//1 2//1 3//1\nf 4 5 6 7 -1\n"
    return files


@pytest.mark.parametrize("name", COUNTED)
def test_a_cut_file_is_never_read_as_whole(whole, saved, refusal, name):
    assert len(read_cloud(saved(name, whole[name]))) >= 42
    # The last bytes of LAZ are an index, and of text a line end.
    for length in np.linspace(0, len(whole[name]) - (16 if name == "a.laz" else 2), 40).astype(int):
        refusal(saved(name, whole[name][:length]))


@pytest.mark.parametrize("claim", [10**12, 900_000_000])
@pytest.mark.parametrize("name", [n for n in COUNTED if not n.endswith((".e57", ".stl"))])
def test_a_huge_claim_is_refused(whole, saved, refusal, name, claim):
    if name.endswith((".las", ".laz")):
        data = whole[name][:247] + struct.pack("<Q", claim) + whole[name][255:]
    else:
        data = re.sub(rb"(^|vertex |WIDTH |POINTS )42\n", rb"\g<1>%d\n" % claim, whole[name])
    assert f"{claim:,}" in refusal(saved(name, data))


def test_a_wrong_suffix_is_refused(whole, saved, refusal):
    for name, data in whole.items():
        for suffix in {".ply", ".las", ".e57", ".pcd", ".ptx", ".stl", ".obj", ".xyz"}:
            alike = {".las": ".laz", ".xyz": (".csv", ".pts")}.get(suffix, suffix)
            if not name.endswith(suffix) and not name.endswith(alike):
                refusal(saved("wrong" + suffix, data))


@pytest.mark.parametrize("name", [*COUNTED, "a.csv", "a.obj"])
def test_random_damage_gives_a_sound_cloud_or_a_message(whole, saved, monkeypatch, name):
    monkeypatch.setattr(mesh, "MAX_SAMPLES", 1000)
    chance = random.Random(name)
    scraps = [b"", b"-1", b"0", b"nan", b"1e999", b"9" * 30, b"\n", b" ", b'"', b",", b"\xff" * 4]
    for _ in range(100):
        data = bytearray(whole[name])
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(min(len(data), chance.choice([120, 500, 10**6])))
            scrap = chance.choice([*scraps, chance.randbytes(1), chance.randbytes(2)])
            data[at : at + chance.choice([len(scrap), len(scrap), 1])] = scrap
        with contextlib.suppress(InputError):
            cloud = read_cloud(saved(name, bytes(data)))
            assert np.isfinite(cloud.points).all()
            assert np.isfinite(cloud.stations).all()
            assert (
                cloud.intensity is None or 0 <= cloud.intensity.min() <= cloud.intensity.max() <= 1
            )
