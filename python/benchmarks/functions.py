"""Ten functions as people write them for NumPy, each with the maker of its arguments for about `n` elements."""

from collections.abc import Callable
from typing import Any

import numpy as np

GRAVITY = 9.81


def haversine(lat1: Any, lon1: Any, lat2: Any, lon2: Any) -> Any:
    lat1, lon1, lat2, lon2 = np.radians(lat1), np.radians(lon1), np.radians(lat2), np.radians(lon2)
    half_chord = np.sin((lat2 - lat1) / 2) ** 2 + np.cos(lat1) * np.cos(lat2) * np.sin((lon2 - lon1) / 2) ** 2
    return 12742.0 * np.arcsin(np.sqrt(half_chord))


def vegetation_index(red: Any, infrared: Any) -> Any:
    red, infrared = red.astype(np.float32), infrared.astype(np.float32)
    return np.clip((infrared - red) / (infrared + red + 1), -1, 1)


def vapour_pressure(celsius: Any) -> Any:
    celsius = np.asarray(celsius)
    return 6.112 * np.exp(17.62 * celsius / (243.12 + celsius))


def humid_air(celsius: Any, humidity: Any, pressure: Any) -> Any:
    vapour = humidity * vapour_pressure(celsius)
    density = (100 * pressure - 37.8 * vapour) / (287.05 * (celsius + 273.15))
    density[pressure < 300] = np.nan
    return {"density": density, "mean": np.nanmean(density)}


def drag(speed: Any, diameter: Any) -> Any:
    reynolds = speed * diameter / 1.5e-5
    coefficient = np.full_like(reynolds, 0.44)
    is_slow = reynolds < 1000
    coefficient[is_slow] = 24 / reynolds[is_slow] * (1 + 0.15 * reynolds[is_slow] ** 0.687)
    return 0.6 * coefficient * speed**2


def softmax(scores: Any) -> Any:
    weights = np.exp(scores - scores.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


def adam(weights: Any, mean: Any, spread: Any, gradient: Any) -> Any:
    mean *= 0.9
    mean += 0.1 * gradient
    spread *= 0.999
    spread += 0.001 * gradient**2
    weights -= 1e-3 * mean / (np.sqrt(spread) + 1e-8)
    return weights


def log_likelihood(x: Any, centre: float, width: float) -> Any:
    z = (x - centre) / width
    return np.sum(-np.log1p(z * z) - np.log(np.pi * width))


def wave_number(frequency: Any, depth: Any) -> Any:
    k = frequency**2 / GRAVITY + 0.1
    for _ in range(50):
        shallowness = np.tanh(k * depth)
        error = GRAVITY * k * shallowness - frequency**2
        if np.all(np.abs(error) < 1e-9):
            break
        k = k - error / (GRAVITY * (shallowness + k * depth * (1 - shallowness**2)))
    return k


def heat(start: Any, steps: int) -> Any:
    u = start.copy()
    for _ in range(steps):
        u[1:-1, 1:-1] += 0.2 * (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * u[1:-1, 1:-1])
    return u


def inequality(income: Any, size: Any) -> Any:
    shares = np.cumsum(np.sort(income / np.sqrt(size)))
    return 1 - 2 * np.mean(shares / shares[-1])


def cases(n: int) -> list[tuple[Callable[..., Any], list[Any]]]:
    uniform = np.random.default_rng(0).uniform
    side = round(n**0.5)
    return [
        (haversine, list(uniform(-80, 80, (4, n)))),
        (vegetation_index, list(uniform(0, 9999, (2, n)).astype(np.uint16))),
        (humid_air, [uniform(-20, 40, n), uniform(0, 1, n), uniform(250, 1050, n)]),
        (drag, [uniform(0.1, 3, n), uniform(0.001, 0.02, n)]),
        (softmax, [uniform(-5, 5, (side, side)).astype(np.float32)]),
        (adam, list(uniform(0.1, 1, (4, n)).astype(np.float32))),
        (log_likelihood, [uniform(-9, 9, n), 0.5, 2.0]),
        (wave_number, [uniform(0.5, 2, n), uniform(5, 50, n)]),
        (heat, [uniform(0, 1, (side, side)), 20]),
        (inequality, [uniform(1, 9, n), uniform(1, 6, n)]),
    ]
