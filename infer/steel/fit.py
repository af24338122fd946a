"""Fitting an outline, swept along a smooth centre line, to the points of all slabs at once.

Each point belongs to one of the faces or to clutter, and expectation-maximisation learns from
where they were seen. So noise that reaches through a thin web does not pull the fit, as it does
when points go to their nearest face. Lengths are metres.
"""

from dataclasses import replace

import numpy as np

from ...geometry.sections import turn
from .assignment import Blocks, Slabs, assign
from .pose import STRAIGHT_TERMS, WAVES, Fit, offset_prior

# Neighbouring points share their errors, so no section counts as more independent points than this.
EVIDENCE = 200
_FLATNESS = 0.0002  # Of one face within one slab.
_FACE_ERROR, _TIP_ERROR = 0.0002, 0.0015  # Of a whole face: thickness and paint, or edge effects.
_LEAST_NOISE, _MOST_NOISE = 0.0004, 0.008
_UNEVEN = 0.0013  # Finer detail tells of the scan and the mill, and not of the profile.


def refine(fit: Fit, slabs: Slabs, blurs: list[float], errors: bool = False) -> Fit:
    """Return the fit after one round for each of `blurs`, the least noise assumed in that round.

    Blurred rounds cannot tell a wall's sides apart, so they learn nothing of the views.
    """
    known, least = fit.bins, _UNEVEN if fit.line.rigid else _LEAST_NOISE
    terms = fit.line.terms(slabs.along).transpose(0, 2, 1)
    noise = np.full(len(fit.faces.lengths), fit.noise)
    waviness = np.zeros(2)
    for number, blur in enumerate(blurs, 1):
        fit, blocks = assign(fit, slabs, terms, np.maximum(noise, blur))
        if blur:
            fit = replace(fit, bins=known)
        flat = blocks.count * fit.faces.is_flat
        seen, squares = flat.sum(axis=0), (flat * blocks.square).sum(axis=0)
        overall = np.clip(np.sqrt((squares.sum() + 1e-5) / (seen.sum() + 1)), least, _MOST_NOISE)
        # Range noise lies along the ray, so a face seen at a glancing angle shows less of it.
        noise = np.sqrt((squares + 30 * overall**2) / (seen + 30)).clip(
            0.5 * overall, 1.3 * overall
        )
        bent = blocks.count * ~fit.faces.is_flat
        excess = (bent * (blocks.square - overall**2)).sum()
        play = np.sqrt(max(excess, 0) / ((bent * fit.faces.bulges**2).sum() + 1e-12))
        fit = replace(fit, noise=float(overall), play=float(np.clip(play, 0.15, 1)))
        purity = blocks.count.sum(axis=1) / np.maximum(slabs.used.sum(axis=1), 1)
        trust = flat * (np.minimum(purity / 0.8, 1) ** 3)[:, None]  # Connections count less.
        if fit.line.rigid:
            trust *= min(1, EVIDENCE / slabs.used.sum())
        # Until the last rounds the line is stiff, lest a stretch settle on a wall's wrong side.
        slack = _FLATNESS if errors or fit.line.rigid else max(blur / 2, 0.0005)
        if not errors or number == 1:
            waviness = np.full(2, fit.line.length * (0.001 if fit.line.supple else 0.0001 * errors))
        is_last = errors and number == len(blurs)
        fit, waviness = _solve(fit, blocks, trust, noise, slack, waviness, is_last)
    return fit


def _solve(
    fit: Fit,
    blocks: Blocks,
    trust: np.ndarray,
    noise: np.ndarray,
    slack: float,
    waviness: np.ndarray,
    errors: bool,
) -> tuple[Fit, np.ndarray]:
    """Move the pose onto the blocks. Also return how wavy the line seems in x and y."""
    faces, count = fit.faces, fit.pose.shape[1]
    slab, face = np.nonzero(trust > 0.02)
    normals, position = faces.normals[face], blocks.position[slab, face]
    residual, along, points = (
        blocks.residual[slab, face],
        blocks.along[slab, face],
        trust[slab, face],
    )
    terms = fit.line.terms(along)
    arm = position[:, 0] * normals[:, 1] - position[:, 1] * normals[:, 0]
    motion = np.column_stack([turn(normals, fit.pose[2, 0]), arm])
    rows = (motion[:, :, None] * terms[:, None]).reshape(len(face), 3 * count)
    rows = np.column_stack([rows, normals * faces.spreading[face]])
    totals = trust.sum(axis=0)  # A face with hardly any points may have only stray ones.
    is_faint = (totals < 0.01 * totals.sum()) & (not fit.line.rigid)
    narrow = (faces.is_narrow | is_faint)[face]
    # A tip's error is the same in all slabs, so more slabs must not make it count for more.
    variance = noise[face] ** 2 / points + np.where(narrow, len(trust) * _TIP_ERROR**2, slack**2)
    variance += slack**2 * (blocks.count[slab, face] / points - 1) * (not fit.line.rigid)
    current = np.append(fit.pose, fit.growth)
    prior = np.append(_prior(fit, waviness), fit.rolling) ** -2.0
    fixed = np.diag(prior)
    if fit.offsets is not None:
        extra = len(fit.offsets)
        rows = np.column_stack([rows, np.eye(extra)[face]])
        current = np.append(current, fit.offsets)
        fixed = np.zeros((len(current),) * 2)
        fixed[:-extra, :-extra], fixed[-extra:, -extra:] = np.diag(prior), offset_prior(extra)
    pull = -fixed @ current
    # The tilt of each face within its block also tells the roll.
    rolls = slice(2 * count, 3 * count)
    tilt_weight = terms.T / (variance / blocks.lever[slab, face] + 0.004**2)
    fixed[rolls, rolls] += tilt_weight @ terms
    pull[rolls] -= tilt_weight @ blocks.slope[slab, face]
    weight, left = 1 / variance, residual
    covariance, step = fixed, current
    for _ in range(1 if fit.line.rigid else 3):
        covariance = np.linalg.inv((rows.T * weight) @ rows + fixed)
        step = covariance @ ((rows.T * weight) @ residual + pull)
        left = residual - rows @ step
        typical = max(1.0, 2.2 * np.median(left**2 / variance)) if len(face) else 1.0
        weight = np.minimum(1, 6 / (3 + left**2 / variance / typical)) / variance
    pose, growth, offsets = np.split(current + step, [3 * count, 3 * count + 2])
    fit = replace(
        fit,
        pose=pose.reshape(3, count),
        growth=growth.clip(-0.012, 0.012),
        offsets=offsets if len(offsets) else None,
    )
    if not fit.line.rigid:
        waves = slice(STRAIGHT_TERMS, count)
        known = (
            (1 - np.diag(covariance) * prior)[: 2 * count].reshape(2, count)[:, waves].sum(axis=1)
        )
        sizes = np.square(fit.pose[:2, waves] / _wave_sizes(count)).sum(axis=1)
        waviness = np.sqrt(sizes / np.maximum(known, 0.3))
    if errors:
        gain = (covariance @ (rows.T * weight))[: 3 * count]
        alike = np.exp(-0.5 * (np.subtract.outer(along, along) / 0.25) ** 2)
        alike *= np.equal.outer(face, face)
        wobble = np.where(narrow, _TIP_ERROR, _FACE_ERROR)
        scatter = covariance[:-2, :-2] + gain @ (alike * wobble**2) @ gain.T
        unevenness = _unevenness(left[~narrow], variance[~narrow], face[~narrow])
        fit = replace(fit, scatter=scatter, drift=gain @ alike @ gain.T, unevenness=unevenness)
        fit = replace(fit, centres=_centres(fit, slab, along, motion[:, :2], left, 1 / variance))
    return fit, waviness


def _wave_sizes(count: int) -> np.ndarray:
    return np.append(4.0 / WAVES**2, np.ones(count - STRAIGHT_TERMS - len(WAVES)))


def _prior(fit: Fit, waviness: np.ndarray) -> np.ndarray:
    """Return (3, t) standard deviations. Waves are allowed as far as the data have shown them."""
    spread = np.full(fit.pose.shape, 1e-6)
    spread[:2, :3] = np.array([0.05, 0.003 + fit.line.length / 100, fit.line.length / 300])[
        : len(spread.T)
    ]
    if not fit.faces.section.is_round:
        spread[2, :2] = 0.1
    if not fit.line.rigid:
        bow = np.abs(fit.pose[:2, 2])
        spread[:2, 3] = 0.5 * bow + 1e-4
        least = (0.00015 + 0.015 * bow) * (1 if waviness.any() else 0.2)
        sizes = _wave_sizes(len(spread.T))
        spread[:2, STRAIGHT_TERMS:] = np.outer(np.maximum(waviness, least), sizes)
        spread[:2, STRAIGHT_TERMS + len(WAVES) :] = 0.01  # Storeys are erected one by one.
    return spread


def _unevenness(left: np.ndarray, variance: np.ndarray, face: np.ndarray) -> tuple[float, float]:
    """Return how far residuals exceed their noise: along each face, and from face to face."""
    if not len(face):
        return 0.0, 0.0
    weight = 1 / variance
    means = (np.bincount(face, weight * left) / np.maximum(np.bincount(face, weight), 1e-9))[face]
    excess = np.minimum((left - means) ** 2, 0.002**2) - (variance - _FLATNESS**2)
    within = np.average(excess, weights=weight**2)
    return float(np.sqrt(max(within, 0))), float(np.sqrt(np.average(means**2, weights=weight)))


def _centres(
    fit: Fit,
    slab: np.ndarray,
    along: np.ndarray,
    normals: np.ndarray,
    left: np.ndarray,
    weight: np.ndarray,
) -> np.ndarray:
    """Return where each slab alone would put the section's middle, from its blocks' residuals."""
    in_slab = np.equal.outer(np.unique(slab), slab) * weight
    places = in_slab @ along / in_slab.sum(axis=1)
    information = in_slab @ normals**2 + 1e-9
    shifts = in_slab @ (normals * left[:, None]) / information
    return np.column_stack(
        [places, np.where(information > 0.0015**-2, fit.at(places)[:, :2] + shifts, np.nan)]
    )
