import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from yoked.stimuli.scenes import rays
from yoked.stimuli.scenes.layout import HALF_WIDTH, build_scene
from yoked.stimuli.scenes.objects import ANY, COLORS, OBJECT_SIZES, RADII, SHAPES, Cue
from yoked.stimuli.scenes.pictures import cue_picture, scene_picture

CUES = [Cue(c, s) for c in (*COLORS, ANY) for s in (*SHAPES, ANY) if (c, s) != (ANY, ANY)]


@st.composite
def requests(draw, radii=RADII):
    n_objects = draw(st.integers(1, 9))
    cue, count = draw(st.sampled_from(CUES)), draw(st.integers(0, n_objects))
    return (
        cue,
        count,
        build_scene(
            draw(st.integers(0, 2**48)), cue, count=count, n_objects=n_objects, radii=radii
        ),
    )


def points_seen(scene, n):
    """Return which object each ray meets, and where, from the camera's geometry alone."""
    seen, depths = rays.cast(scene, n, HALF_WIDTH)
    offsets = ((np.arange(n) + 0.5) * 2 / n - 1) * HALF_WIDTH
    along = rays.AHEAD + offsets[:, None] * rays.RIGHT - offsets[:, None, None] * rays.UP
    return seen, rays.CAMERA + depths[..., None] * along, along


def distance_outside(shape, item, points):
    """Return 0 on the surface of this shape in the item's place, and less inside it."""
    half = item["radius"] * (0.5**0.5 if shape == "cube" else 1)
    x, y, z = np.moveaxis(points - (item["x"], item["y"], half), -1, 0)
    turned = (x + 1j * y) * np.exp(-1j * item["angle"])
    return {
        "sphere": np.sqrt(x**2 + y**2 + z**2),
        "cylinder": np.maximum(np.hypot(x, y), np.abs(z)),
        "cube": np.abs([turned.real, turned.imag, z]).max(axis=0),
    }[shape] - half


@pytest.mark.parametrize(("size", "size_px", "view"), [("large", 96, 1), ("clevr", 192, 192 / 191)])
@given(data=st.data())
def test_the_count_is_that_of_the_objects_as_rendered(size, size_px, view, data):
    cue, count, scene = data.draw(requests(OBJECT_SIZES[size]))
    picture, (seen, points, _) = scene_picture(scene, size_px), points_seen(scene, size_px)
    hues = np.array(list(COLORS.values())) / np.linalg.norm([*COLORS.values()], axis=1)[:, None]
    n_matching = 0
    for index, item in enumerate(scene):
        own = seen == index
        assert own.sum() >= 60
        votes = (picture[own] @ hues.T).argmax(axis=1)
        color = list(COLORS)[np.bincount(votes).argmax()]
        [shape] = [s for s in SHAPES if np.abs(distance_outside(s, item, points[own])).max() < 0.01]
        n_matching += cue.color in (ANY, color) and cue.shape in (ANY, shape)
    assert n_matching == count
    seen, _ = rays.cast(scene, size_px, view * HALF_WIDTH)  # at 192 / 191, out to the very edge
    assert (seen[[0, -1]] == -1).all()
    assert (seen[:, [0, -1]] == -1).all()


def test_rays_meet_what_marching_along_them_meets():
    scene = build_scene(5, Cue("red"), count=2, n_objects=9)
    seen, _, along = points_seen(scene, 40)
    points = rays.CAMERA + np.arange(6, 20, 0.01)[:, None, None, None] * along
    inside = [distance_outside(SHAPES[item["shape"]], item, points) < 0 for item in scene]
    firsts = np.where(np.any(inside, axis=1), np.argmax(inside, axis=1), np.inf)
    marched = np.where(np.isfinite(firsts.min(axis=0)), firsts.argmin(axis=0), -1)
    assert np.mean(marched == seen) > 0.995


def test_a_scene_is_the_same_at_every_resolution():
    scene = build_scene(2, Cue(shape="cube"), count=3, n_objects=8)
    shrunk = scene_picture(scene, 768).reshape(128, 6, 128, 6, 3).mean(axis=(1, 3))
    assert np.abs(shrunk - scene_picture(scene, 128)).mean() < 0.003


def test_a_stored_seed_still_gives_its_scene():
    """Sessions store only the seed, so a change here would show twins other scenes than people."""
    scene = build_scene(300, Cue("blue", "sphere"), count=2, n_objects=5)
    assert scene[["shape", "color"]].tolist() == [(1, 2), (1, 2), (0, 4), (1, 6), (0, 0)]
    assert scene["x"].tolist() == pytest.approx([3.162, 0.39, -0.009, 2.53, 1.857], abs=1e-3)
    assert scene_picture(scene, 48).mean(axis=(0, 1)) == pytest.approx(
        [0.4965, 0.5293, 0.5603], abs=1e-3
    )


def test_neither_size_nor_place_gives_the_matching_objects_away():
    scenes = np.array([build_scene(n, Cue("red"), count=3, n_objects=6) for n in range(2000)])
    is_red = scenes["color"] == list(COLORS).index("red")
    assert set(scenes["radius"].ravel()) == set(np.float32(RADII))
    for name in ("radius", "x", "y"):
        values = scenes[name]
        assert abs(values[is_red].mean() - values[~is_red].mean()) < 0.06 * values.std()


def test_every_cue_has_a_picture_of_its_own():
    assert len({cue_picture(cue, 48).tobytes() for cue in CUES}) == len(CUES) == 35


def test_no_ray_kernel_lets_the_compiler_change_its_rounding():
    """Those that may round as they like differ between freshly compiled and cached code."""
    from yoked.stimuli.scenes import rays

    kernels = [each for each in vars(rays).values() if hasattr(each, "targetoptions")]
    assert rays.paint in kernels
    for each in kernels:
        assert set(each.targetoptions.get("fastmath", ())) <= {"nnan", "ninf", "nsz"}
