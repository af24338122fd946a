import shutil

import numpy as np
import pytest

from asbuilt import jobs
from asbuilt.errors import InputError
from asbuilt.formats.class_masks import read_classes
from asbuilt.formats.images import write_image
from asbuilt.formats.micrographs import read_micrograph

torch = pytest.importorskip("torch")


@pytest.fixture
def plain(simulated, tmp_path):
    """Images and masks as a lab has them: without splits, heights or a manifest."""
    for folder in ("images", "masks"):
        shutil.copytree(simulated / folder / "train", tmp_path / "own" / folder)
    return tmp_path / "own"


def measured(dataset, tmp_path, images, paste=None, **options):
    model = jobs.train(dataset, tmp_path / "run", task="micrographs", epochs=1, **options)["model"]
    return jobs.micrographs(
        images, tmp_path / "out", model=model, um_per_px=20, paste_percent=paste
    )


def test_air_alone_gives_no_paste_and_no_heights(plain, tmp_path):
    result = measured(plain, tmp_path, plain / "images", classes=["air"], steps=3)
    truth = jobs.micrographs(plain / "images", tmp_path / "truth", masks=plain / "masks")["pooled"]
    pooled = result["pooled"]
    assert pooled["air_percent"] == pytest.approx(truth["air_percent"], rel=0.25)
    assert pooled["paste_percent"] is pooled["spacing_factor_mm"] is None
    assert result["inputs"][0]["heights"] is None and not (tmp_path / "out/heights").exists()
    assert result["notes"] == []


def test_aggregate_alone_gives_no_air_and_one_height_label_is_enough(plain, simulated, tmp_path):
    (plain / "heights").mkdir()
    shutil.copy(
        max((simulated / "heights/train").iterdir(), key=lambda p: p.stat().st_size),
        plain / "heights",
    )
    result = measured(plain, tmp_path, plain / "images", 30, classes=["aggregate"], steps=3)
    assert result["pooled"]["aggregate_percent"] > 30
    assert result["pooled"]["air_percent"] is result["pooled"]["spacing_factor_mm"] is None
    assert (tmp_path / "out" / result["inputs"][0]["heights"]).exists()


def test_outside_is_learnt(plain, tmp_path):
    for path in (plain / "images").iterdir():
        image, mask = read_micrograph(path).copy(), read_classes(plain / "masks" / path.name)
        image[:, :40], mask[:, :40] = (0, 200, 0), 255  # No simulated section lies on green.
        write_image(path, image)
        write_image(plain / "masks" / path.name, mask)
    result = measured(plain, tmp_path, path, steps=40, batch=4)
    found = read_classes(tmp_path / "out" / result["inputs"][0]["labels"])
    assert ((found == 255) == (mask == 255)).mean() > 0.97


def test_a_class_that_the_masks_lack_is_refused(plain, tmp_path):
    for path in (plain / "masks").iterdir():
        write_image(path, read_classes(path) & 2)
    with pytest.raises(InputError, match="among those of the masks: air"):
        jobs.train(plain, tmp_path / "run", task="micrographs", classes=["aggregate"])


def test_the_published_size():
    from asbuilt.train.plain_unet import PublishedUNet

    with torch.device("meta"):
        network = PublishedUNet(5)
        assert network(torch.zeros(2, 3, 64, 96)).shape == (2, 5, 64, 96)
    assert len(network.down) == 6
    assert sum(p.numel() for p in network.parameters()) == pytest.approx(31e6, rel=0.01)


def test_muon_fits_a_linear_map():
    from asbuilt.train.muon import Muon

    torch.manual_seed(0)
    wanted, layer, x = torch.nn.Conv2d(3, 8, 1), torch.nn.Conv2d(3, 8, 1), torch.randn(8, 3, 4, 4)
    optimiser = Muon(layer.parameters(), 0.9, 0.0)
    for rate in np.linspace(0.1, 0, 200):
        optimiser.param_groups[0]["lr"] = rate
        optimiser.zero_grad()
        (layer(x) - wanted(x).detach()).square().mean().backward()
        optimiser.step()
    assert (layer(x) - wanted(x)).abs().max() < 0.02
