import struct
import zipfile
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from asbuilt.errors import InputError
from asbuilt.formats.class_masks import find_mask, read_classes, write_cvat_masks
from asbuilt.formats.micrographs import read_micrograph, stated_um_per_px

RGB = np.random.default_rng(0).integers(0, 256, (90, 140, 3), np.uint8)
MASK = np.random.default_rng(1).choice(np.array([0, 1, 2, 255], np.uint8), (90, 140))


@pytest.mark.parametrize(
    ("name", "stored"),
    [
        ("a.png", RGB),
        ("a.tif", RGB),
        ("a.png", RGB * np.uint16(257)),
        ("a.tif", RGB * np.uint16(257)),
        ("a.tif", np.dstack([RGB, np.full_like(MASK, 255)])),
        ("a.png", RGB[..., :1] * np.uint16(257)),
        ("a.tif", RGB[..., :1] / np.float32(255)),
        ("a.tif", RGB[..., :1] / np.float64(255)),
    ],
)
def test_every_depth_gives_the_same_tones(tmp_path, name, stored):
    cv2.imwrite(str(tmp_path / name), stored)
    path = (tmp_path / name).rename(tmp_path / f"Prüf körper [1]{name[1:].upper()}")
    wanted = RGB[..., ::-1] if stored.shape[2] > 1 else RGB[..., [0, 0, 0]]
    assert np.array_equal(read_micrograph(path), wanted)


def test_counts_and_densities_are_stretched_alike(tmp_path):
    grey = RGB[..., 0].astype(np.float32)
    densities = grey / 100
    densities[0, :2] = np.nan, 900  # Neither may spoil the rest.
    cv2.imwrite(str(tmp_path / "12bit.tif"), (grey * 16).astype(np.uint16))
    cv2.imwrite(str(tmp_path / "float.tif"), densities)
    first, second = (read_micrograph(p)[1:].astype(int) for p in tmp_path.iterdir())
    assert np.abs(first - second).max() <= 1 and first.max() >= 200


@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation(tmp_path, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(RGB).save(tmp_path / "a.jpg", exif=exif, subsampling=0)
    wanted = np.asarray(ImageOps.exif_transpose(Image.open(tmp_path / "a.jpg")), int)
    assert np.abs(read_micrograph(tmp_path / "a.jpg") - wanted).max() <= 2


@pytest.mark.parametrize("kept", [0, 0.002, 0.5, 0.97])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.png", {}),
        ("a.jpg", {}),
        ("a.jpg", {"progressive": True}),
        ("a.tif", {}),
        ("a.tif", {"compression": "tiff_lzw"}),
    ],
)
def test_a_truncated_image_is_refused(tmp_path, name, options, kept):
    path = tmp_path / name
    Image.fromarray(RGB).save(path, **options)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(InputError, match=name):
        read_micrograph(path)


def test_the_content_and_not_the_name_says_what_a_file_is(tmp_path):
    Image.fromarray(RGB).save(tmp_path / "a.jpg", "PNG")
    assert np.array_equal(read_micrograph(tmp_path / "a.jpg"), RGB)
    (tmp_path / "b.png").write_text("ply\nformat ascii 1.0\n")
    with pytest.raises(InputError, match="not a TIFF, PNG or JPEG"):
        read_micrograph(tmp_path / "b.png")


def test_a_header_that_claims_too_much_is_refused(tmp_path):
    Image.fromarray(MASK).save(path := tmp_path / "a.png")
    content = path.read_bytes()
    header = b"IHDR" + struct.pack(">II", 900_000, 900_000) + content[24:29]
    path.write_bytes(content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:])
    for read in (read_micrograph, read_classes):
        with pytest.raises(InputError, match="limit"):
            read(path)


def test_a_stack_is_not_measured_by_its_first_slice(tmp_path):
    page = Image.fromarray(RGB)
    page.save(tmp_path / "stack.tif", save_all=True, append_images=[page])
    with pytest.raises(InputError, match="stack"):
        read_micrograph(tmp_path / "stack.tif")
    page.save(tmp_path / "a.tif", save_all=True, append_images=[page.resize((14, 9))])
    assert np.array_equal(read_micrograph(tmp_path / "a.tif"), RGB)


@pytest.mark.parametrize(("dpi", "scale"), [(2540, 10), (72, None), (300, None)])
def test_only_a_scanners_resolution_is_a_scale(tmp_path, dpi, scale):
    Image.fromarray(RGB).save(tmp_path / "a.jpg", dpi=(dpi, dpi))
    assert stated_um_per_px(tmp_path / "a.jpg") == pytest.approx(scale)


@pytest.mark.parametrize("mode", ["L", "P", "RGB", "RGBA", "LA", "I;16"])
def test_masks_as_editors_save_them(tmp_path, mode):
    Image.fromarray(MASK).convert(mode).save(tmp_path / "a.png")
    assert np.array_equal(read_classes(tmp_path / "a.png"), MASK)


def test_a_palette_that_an_editor_has_renumbered(tmp_path):
    picture = Image.fromarray(np.searchsorted([0, 1, 2, 255], MASK).astype(np.uint8) ^ 1)
    picture.putpalette(np.repeat([1, 0, 255, 2], 3).tolist())
    picture.save(tmp_path / "a.png")
    assert np.array_equal(read_classes(tmp_path / "a.png"), MASK)


@pytest.mark.parametrize(
    ("stored", "cause"),
    [
        (MASK // 2, "the value 127"),
        (RGB, "labelmap"),
        (MASK > 1, "black and white"),
        (MASK.T, "size"),
    ],
)
def test_a_mask_that_is_not_of_our_classes_is_refused(tmp_path, stored, cause):
    Image.fromarray(stored).save(tmp_path / "a.png")
    with pytest.raises(InputError, match=cause):
        read_classes(tmp_path / "a.png", MASK.shape)


def test_masks_go_to_cvat_and_come_back(tmp_path):
    write_cvat_masks(tmp_path / "a.zip", [("a b", MASK)], ["paste", "aggregate", "air", "outside"])
    zipfile.ZipFile(tmp_path / "a.zip").extractall(tmp_path)
    assert (tmp_path / "ImageSets/Segmentation/default.txt").read_text() == "a b\n"
    path = find_mask(tmp_path, "a b")
    assert np.array_equal(read_classes(path), MASK)
    # CVAT exports RGB, with the task's own colours and spelling.
    (tmp_path / "labelmap.txt").write_text(
        "# label:color_rgb:parts:actions\r\nAir:9,9,9::\r\nbackground:0,0,0::\r\ncrack:1,1,1::\r\n"
    )
    Image.fromarray((MASK == 2) * np.uint8(9)).convert("RGB").save(path)
    assert np.array_equal(read_classes(path), (MASK == 2) * 2)
    Image.fromarray(MASK // 255).convert("RGB").save(path)
    with pytest.raises(InputError, match="crack"):
        read_classes(path)
