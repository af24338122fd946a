"""The fast renderer: one ray for each pixel and rays for the suns' shadows, shaded with numpy."""

from functools import cache

import cv2
import numpy as np

from ..geometry.camera import Camera
from .raycast import Hits, RayCaster
from .scene import Render, Scene, Sun

_COARSE_SHADOWS_PX = 512  # From this size on, one shadow ray serves four pixels.
_TILE, _TEXELS_PER_GRAIN = 256, 3.0
# The grain is projected obliquely, so that no face along an axis shows it as streaks.
_GRAIN_AXES = np.array([[1, 0.45, 0], [0, 0.6, 1]], np.float32)


def render_fast(scene: Scene, cameras: list[Camera]) -> list[Render]:
    """Return each camera's picture of the scene."""
    renderer = _Renderer(scene)
    return [renderer.render(camera) for camera in cameras]


class _Renderer:
    """Vectors are (3, h, w) float32 planes throughout."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self.caster = RayCaster(scene.parts)
        shade = [np.ones(len(p.vertices)) if p.shade is None else p.shade for p in scene.parts]
        normals = _vertex_normals(self.caster.vertices, self.caster.faces)
        self.at_vertex = np.column_stack([normals, np.concatenate(shade)]).astype(np.float32)
        self.at_part = np.array(
            [
                (*m.colour, m.roughness, m.grain, m.bump, m.mottle, part.smooth)
                for part in scene.parts
                for m in [part.material]
            ],
            np.float32,
        ).T

    def render(self, camera: Camera) -> Render:
        size = camera.height, camera.width
        origins, directions = camera.rays()
        hits = self.caster.cast(origins, directions)
        part, depth = hits.part.reshape(size), hits.distance.reshape(size)
        seen = part >= 0
        directions = _planes(directions, size)
        position = _planes(origins, size) + directions * np.where(seen, depth, np.float32(0))
        to_eye = -_unit(directions)
        material = self.at_part.take(part, axis=1)
        roughness, grain, bump, mottle, smooth = material[3:]

        flat = _unit(_planes(np.where(hits.face[:, None] < 0, 0, hits.normal), size))
        blended = _planes(self._interpolate(hits), size)
        normal = np.where(smooth > 0, _unit(blended[:3]), flat)
        outward = np.sign(_dot(flat, to_eye))
        normal *= np.sign(_dot(normal, flat)) * outward
        slope, height, blotch = _grain(position, grain, part)
        normal = _unit(normal - bump * slope)
        pits = np.exp(1.2 * bump * np.minimum(height + 0.7, 0))  # They lie in their own shadow.
        albedo = material[:3] * (blended[3] * pits * np.exp(mottle * blotch))

        diffuse = _column(self.scene.ambient) * (0.8 + 0.2 * normal[2]) * np.minimum(blended[3], 1)
        gloss = np.zeros_like(diffuse)
        lifted = position + flat * (outward * 0.5 * np.float32(camera.gsd(depth.min(initial=1))))
        for sun in self.scene.suns:
            to_sun = _column(sun.direction)
            facing = _dot(normal, to_sun).clip(0) * seen
            arriving = _column(sun.colour) * (facing * self._sunlit(lifted, facing > 0, sun))
            diffuse += arriving
            gloss += arriving * _highlight(normal, _unit(to_sun + to_eye), roughness)
        light = (albedo * diffuse + gloss * blended[3]) * seen
        return Render(np.dstack(list(light)), part, depth)

    def _interpolate(self, hits: Hits) -> np.ndarray:
        """Return (n, 4) smooth normal and shade at the hits."""
        corners = self.caster.faces.take(hits.face, axis=0)
        a, b, c = (self.at_vertex.take(corners[:, i], axis=0) for i in range(3))
        u, v = (np.where(hits.face < 0, 0, weight)[:, None] for weight in (hits.u, hits.v))
        return a + u * (b - a) + v * (c - a)

    def _sunlit(self, position: np.ndarray, wanted: np.ndarray, sun: Sun) -> np.ndarray:
        """Return (h, w) share of the sun that is seen: one jittered ray a pixel, then blurred."""
        size = wanted.shape
        if min(size) >= _COARSE_SHADOWS_PX:
            position, wanted = position[:, ::2, ::2], wanted[::2, ::2]
        origins = position[:, wanted].T
        jitter = np.resize(_grain_tile()[..., :3], origins.shape) * np.float32(sun.softness / 4)
        lit = np.zeros(wanted.shape, np.float32)
        lit[wanted] = ~self.caster.blocked(origins, jitter + sun.direction.astype(np.float32))
        if lit.shape != size:  # Not `resize`, which would shift the shadows by half a pixel.
            lit = cv2.pyrUp(lit)[: size[0], : size[1]]
        return cv2.GaussianBlur(lit, (0, 0), 0.6 + sun.softness)


def _grain(
    position: np.ndarray, grain: np.ndarray, part: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the surface's fine slope (3, h, w), fine height and blotches, all of unit variance."""
    uv = np.tensordot(_GRAIN_AXES, position, 1) * (_TEXELS_PER_GRAIN / grain)
    uv += part.astype(np.float32) * 37
    uv -= np.floor(uv / _TILE) * _TILE
    texel = cv2.remap(_grain_tile(), uv[0], uv[1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
    planes = np.array(cv2.split(texel))
    return np.tensordot(_GRAIN_AXES.T, planes[:2], 1), planes[2], planes[3]


@cache
def _grain_tile() -> np.ndarray:
    """Return seamless (256, 256, 4) noise: two slopes, their height, and blotches."""
    rng = np.random.default_rng(0)
    frequency = np.hypot(*np.meshgrid(*[np.fft.fftfreq(_TILE)] * 2))

    def noise(size: float) -> np.ndarray:
        spectrum = np.fft.fft2(rng.normal(size=frequency.shape)) * (frequency > 0)
        field = np.fft.ifft2(spectrum * np.exp(-((frequency * size) ** 2))).real
        return field / field.std()

    # Cubing leaves a smooth surface with scattered pits and grains of sand.
    height = noise(4) + noise(9) + 0.25 * noise(7) ** 3
    slopes = [np.roll(height, -1, axis) - np.roll(height, 1, axis) for axis in (1, 0)]
    layers = [*slopes, height, noise(20) + noise(70)]
    return np.dstack([layer / layer.std() for layer in layers]).astype(np.float32)


def _highlight(normal: np.ndarray, halfway: np.ndarray, roughness: np.ndarray) -> np.ndarray:
    """Return the GGX lobe of a coat that reflects 4 %."""
    width = np.maximum(roughness, 0.2) ** 4
    return 0.01 * width / (_dot(normal, halfway) ** 2 * (width - 1) + 1) ** 2


def _vertex_normals(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    a, b, c = (vertices.take(faces[:, i], axis=0) for i in range(3))
    areas = np.cross(b - a, c - a).T
    sums = [np.bincount(faces.ravel(), np.repeat(axis, 3), len(vertices)) for axis in areas]
    return _unit(np.array(sums)).T


def _planes(rows: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    return np.ascontiguousarray(rows.T, np.float32).reshape(-1, *size)


def _column(values: tuple[float, float, float] | np.ndarray) -> np.ndarray:
    return np.asarray(values, np.float32).reshape(3, 1, 1)


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.sqrt(_dot(vectors, vectors) + 1e-30)
