"""A sparse logistic regression of live rows against reference rows, whose score estimates log w.

Terms are added greedily while one is significant. A few good ones give a smooth estimate with little noise.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import expit, ndtri

from monitor.arrays import Flags, Floats, Ints
from monitor.fitting.regression import logistic_regression
from monitor.views.cells import CELLS, cell_totals

P_VALUE = 1e-5
"""For each part of a witness. About a thousand terms compete, so a larger one would let noise in."""
ROUNDS = 8
"""Each adds up to two terms. That bounds the time to train and to score, and trees take up the rest."""
MAX_FACTORS = 64
"""Channels whose products are tried; the cost grows with the square."""

Term = Callable[[Floats, Ints], Floats]
"""From channels (channels, n) and cells (views, n) to one number an event."""


@dataclass(frozen=True)
class Logistic:
    """A few terms and their coefficients."""

    terms: tuple[Term, ...] = ()
    coefficients: tuple[float, ...] = ()
    intercept: float = 0.0

    @staticmethod
    def fit(channels: Floats, cells: Ints, live: Flags, weights: Floats, *, at_least_one: bool) -> "Logistic":
        """`weights` balance the two samples."""
        model = Logistic()
        columns: list[Floats] = [np.ones(len(live))]
        score = np.zeros(len(live))
        for _ in range(ROUNDS):
            residuals = (weights * (live - expit(score))).astype(np.float32)
            found = sorted(_candidates(channels, cells, residuals), key=lambda pair: -pair[0])
            terms = [term for strength, term in found[:2] if strength > -ndtri(P_VALUE)]
            if not terms and (model.terms or not at_least_one):
                break
            terms = terms or [found[0][1]]
            columns += [term(channels, cells) for term in terms]
            table = np.array(columns, float)
            intercept, *coefficients = fitted = logistic_regression(table, live, weights)
            model, score = Logistic((*model.terms, *terms), tuple(coefficients), intercept), fitted @ table
        return model

    def score(self, channels: Floats, cells: Ints) -> Floats:
        total = np.full(cells.shape[1], self.intercept)
        for term, coefficient in zip(self.terms, self.coefficients, strict=True):
            total += coefficient * term(channels, cells)
        return total


def _candidates(channels: Floats, cells: Ints, residuals: Floats) -> list[tuple[float, Term]]:
    """The best term of each kind, with its score statistic in standard deviations."""
    tables, strengths = cell_log_ratios(cells, residuals)
    view = int(strengths.argmax())
    found: list[tuple[float, Term]] = [(strengths[view], partial(_of_cell, view, tables[view]))]
    if len(channels):
        squares, variances = channels**2, residuals**2
        linear = np.abs(channels @ residuals) / np.sqrt(squares @ variances + 1e-9)
        found.append((linear.max(), partial(_linear, int(linear.argmax()))))
        spread = np.abs(squares @ residuals) / np.sqrt(
            np.einsum("ij,ij,j->i", squares, squares, variances) + 1e-9
        )
        factors = np.sort(np.argsort(-np.maximum(linear, spread))[:MAX_FACTORS])
        some, squares = channels[factors], squares[factors]
        products = np.abs((some * residuals) @ some.T) / np.sqrt((squares * variances) @ squares.T + 1e-9)
        first, second = np.unravel_index(products.argmax(), products.shape)
        found.append((products.max(), partial(_product, int(factors[first]), int(factors[second]))))
    return found


def cell_log_ratios(cells: Ints, residuals: Floats) -> tuple[Floats, Floats]:
    """For each view, the log ratio in each cell that is still unexplained, and its significance."""
    sizes = np.abs(residuals)
    totals = cell_totals(cells + np.uint8(CELLS) * (residuals > 0), sizes, 2 * CELLS)
    reference, live = totals[:, :CELLS], totals[:, CELLS:]
    gap, mass = live - reference, live + reference
    variance = mass * (sizes @ sizes / sizes.sum())
    chi_square = np.sum(gap**2 / (variance + 1), axis=1)
    strengths = np.sqrt(chi_square) - np.sqrt(np.count_nonzero(mass, axis=1)) + 1
    return np.log((2 * live + 1) / (2 * reference + 1)), strengths


def _of_cell(view: int, table: Floats, channels: Floats, cells: Ints) -> Floats:
    values: Floats = table.take(cells[view])
    return values


def _linear(row: int, channels: Floats, cells: Ints) -> Floats:
    channel: Floats = channels[row]
    return channel


def _product(first: int, second: int, channels: Floats, cells: Ints) -> Floats:
    product: Floats = channels[first] * channels[second]
    return product
