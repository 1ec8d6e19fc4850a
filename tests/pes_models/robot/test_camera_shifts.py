import cv2
import numpy as np
import pytest
import torch
from torch.nn import functional

from pes_models.errors import InputError
from pes_models.robot.camera_shifts import PIXEL_SHIFTS, shift_pixels
from pes_models.robot.preprocess import Camera

IMAGE = np.random.default_rng(0).integers(0, 256, (84, 84, 3), np.uint8)
TENSOR = torch.from_numpy(IMAGE).permute(2, 0, 1)[None].float()
GREY = np.full((84, 84, 3), 128, np.uint8)


def largest_gap(shift, tensor):
    return np.abs(shift_pixels(IMAGE, [shift]) - tensor[0].permute(1, 2, 0).numpy()).max()


def test_mask_zoom_blur_and_fisheye_are_the_papers():
    masked = TENSOR.clone()
    masked[..., :14, :14] = 0
    assert largest_gap("mask", masked) == 0

    zoomed = functional.interpolate(TENSOR[..., 12:72, 12:72], 84, mode="bilinear")
    assert largest_gap("zoom", zoomed) <= 1

    taps = torch.tensor([-0.5, 0, -0.5]).softmax(0)
    kernel = torch.outer(taps, taps).expand(3, 1, 3, 3)
    blurred = functional.conv2d(functional.pad(TENSOR, [1] * 4, "reflect"), kernel, groups=3)
    assert largest_gap("blur", blurred) <= 1.5

    grid = torch.stack(torch.meshgrid([torch.linspace(-1, 1, 84)] * 2, indexing="xy"), -1)[None]
    radius = grid.norm(dim=-1, keepdim=True)
    grid = torch.where(radius <= 1, grid / radius * (radius + 0.5 * radius**3), grid)
    bent = functional.grid_sample(TENSOR, grid, padding_mode="border", align_corners=True)
    # OpenCV samples at 1/32 of a pixel, and this image changes by up to 255 in one.
    assert largest_gap("fisheye", bent) <= 8


def test_noise_is_new_for_each_frame_and_seed_but_repeats_and_is_clipped():
    noisy = shift_pixels(GREY, ["noise"])
    assert np.std(noisy / 255) == pytest.approx(0.03, rel=0.03)
    assert noisy.mean() == pytest.approx(128, abs=0.2)
    assert np.array_equal(noisy, shift_pixels(GREY.copy(), ["noise"]))
    assert np.mean(noisy == shift_pixels(GREY, ["noise"], seed=1)) < 0.1
    assert np.mean(noisy + 1 == shift_pixels(GREY + 1, ["noise"])) < 0.1
    assert shift_pixels(GREY * 0, ["noise"]).max() < 50


def test_lighting_is_dim_warm_and_falls_off_to_the_right():
    lit = shift_pixels(GREY, ["lighting"])
    assert lit[40, 0].tolist() == [107, 91, 69]
    assert lit[40, -1].tolist() == [49, 41, 32]


@pytest.mark.parametrize("shift", PIXEL_SHIFTS)
@pytest.mark.parametrize(("height", "width"), [(480, 640), (300, 200)])
def test_a_policy_sees_the_same_change_whatever_the_frames_size(shift, height, width):
    frame = cv2.resize(IMAGE[:16, :16], (width, height), interpolation=cv2.INTER_CUBIC)
    frame.flags.writeable = False
    prepare = Camera("any").prepare
    shifted = shift_pixels(frame, [shift])
    assert (shifted.shape, shifted.dtype) == (frame.shape, np.uint8)
    plain = prepare(frame).astype(float)
    change, wanted = prepare(shifted) - plain, shift_pixels(prepare(frame), [shift]) - plain
    assert change.std() == pytest.approx(wanted.std(), rel=0.3)
    if shift != "noise":
        assert np.corrcoef(change.ravel(), wanted.ravel())[0, 1] > 0.9


def test_shifts_are_made_in_order():
    assert shift_pixels(GREY, ["zoom", "mask"])[10, 10].max() == 0
    assert shift_pixels(GREY, ["mask", "zoom"])[10, 10].min() == 128


def test_an_unknown_shift_or_a_frame_that_is_not_rgb_is_refused():
    with pytest.raises(InputError, match="Did you mean 'blur'"):
        shift_pixels(IMAGE, ["blurr"])
    with pytest.raises(InputError, match="uint8 RGB"):
        shift_pixels(IMAGE[..., 0], ["blur"])
