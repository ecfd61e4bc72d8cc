"""Multilevel Kapur thresholds by the mayfly algorithm (Zervoudakis and Tsafarakis, 2020)."""

import numpy as np

from ..arrays import Array
from .kapur import ClassEntropy

_SWARM = 20  # of males, of females and of offspring
_REACH = 10.0  # the constants below were set for a search from −10 to 10
_PERSONAL, _SOCIAL, _ATTRACTION, _VISIBILITY, _INERTIA = 1.0, 1.5, 1.5, 2.0, 0.8
_SPEED_LIMIT = 0.1 * 2 * _REACH
_MUTANTS = round(0.05 * _SWARM)


def mayfly_thresholds(counts: Array, count: int, iterations: int = 40, seed: int = 0) -> Array:
    random, entropy = np.random.default_rng(seed), ClassEntropy(counts)
    used = np.flatnonzero(counts)
    if len(used) <= count:
        return np.full(count, 255)

    def levels(positions: Array) -> Array:
        return np.asarray(np.sort(np.rint(used[0] + (positions / _REACH + 1) / 2 * (used[-1] - used[0]))), int)

    def fitness(positions: Array) -> Array:
        return entropy.total(levels(positions))

    def pull(strength: float, offsets: Array) -> Array:
        return np.asarray(strength * np.exp(-_VISIBILITY * (offsets**2).sum(axis=1, keepdims=True)) * offsets)

    # Males first, then females, each in order of fitness.
    males, females = np.s_[:_SWARM], np.s_[_SWARM:]
    positions = np.sort(random.uniform(-_REACH, _REACH, (2 * _SWARM, count)))
    velocities, scores = np.zeros_like(positions), fitness(positions)
    own_best, own_score = positions.copy(), scores.copy()
    best, best_score = positions[scores.argmax()].copy(), scores.max()
    dance, flight = 5.0, 1.0
    for _ in range(iterations):
        whim = random.uniform(-1, 1, positions.shape)
        follow = pull(_PERSONAL, own_best[males] - positions[males]) + pull(_SOCIAL, best - positions[males])
        court = pull(_ATTRACTION, positions[males] - positions[females])
        velocities *= _INERTIA
        velocities[males] += np.where(scores[males, None] < best_score, follow, dance * whim[males])
        velocities[females] += np.where(scores[females, None] < scores[males, None], court, flight * whim[females])
        velocities = velocities.clip(-_SPEED_LIMIT, _SPEED_LIMIT)
        positions = (positions + velocities).clip(-_REACH, _REACH)

        fathers, mothers = positions[males][: _SWARM // 2], positions[females][: _SWARM // 2]
        share = random.random(fathers.shape)
        children = np.vstack([share * fathers + (1 - share) * mothers, share * mothers + (1 - share) * fathers])
        mutated = random.integers(_SWARM, size=_MUTANTS), random.integers(count, size=_MUTANTS)
        children[mutated] = (children[mutated] + random.normal(0, _SPEED_LIMIT, _MUTANTS)).clip(-_REACH, _REACH)

        positions, velocities = np.vstack([positions, children]), np.vstack([velocities, np.zeros_like(children)])
        scores = fitness(positions)
        improved = np.append(scores[: 2 * _SWARM] > own_score, [True] * _SWARM)
        own_best = np.where(improved[:, None], positions, np.vstack([own_best, children]))
        own_score = np.where(improved, scores, np.append(own_score, scores[2 * _SWARM :]))
        if scores.max() > best_score:
            best, best_score = positions[scores.argmax()].copy(), scores.max()
        # Half of the offspring join each sex, and the fittest of each survive.
        sexes = (
            np.r_[:_SWARM, 2 * _SWARM : 3 * _SWARM : 2],
            np.r_[_SWARM : 2 * _SWARM, 2 * _SWARM + 1 : 3 * _SWARM : 2],
        )
        kept = np.concatenate([sex[np.argsort(-scores[sex], kind="stable")[:_SWARM]] for sex in sexes])
        positions, velocities, scores = positions[kept], velocities[kept], scores[kept]
        own_best, own_score = own_best[kept], own_score[kept]
        dance, flight = dance * 0.8, flight * 0.99
    return levels(best)
