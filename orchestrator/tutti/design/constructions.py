"""Covering arrays that algebra gives, for columns of equally many values and no constraints."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations, count, islice, product

import numpy as np
from numpy.typing import NDArray

from tutti.design import starters

Numbers = NDArray[np.int64]
Offer = tuple[int, Callable[[], Numbers]]  # how many rows, and what makes them


def construct(columns: int, values: int, strength: int, fewer_than: int) -> Numbers | None:
    """The smallest that is known here, if it has few enough rows. It may have more values than were asked for."""
    rows, make = min(_offers(columns, values, strength), key=lambda offer: offer[0])
    if strength == 2 and (developed := starters.search(columns, values, min(rows, fewer_than), _pairs)) is not None:
        return developed
    return make()[:, :columns] if rows < fewer_than else None


def _pairs(columns: int, values: int) -> Numbers:
    return min(_offers(columns, values, 2), key=lambda offer: offer[0])[1]()[:, :columns]


def _offers(columns: int, values: int, strength: int) -> Iterator[Offer]:
    if columns <= strength + 1 or values == 1:
        yield values**strength, partial(_with_sum, columns, values, strength)
    if values == strength == 2:
        rows = next(rows for rows in count(4) if math.comb(rows - 1, (rows + 1) // 2) >= columns)
        yield rows, partial(_subsets, columns, rows)
    for order in (order for order in count(max(values, strength)) if _prime_of(order)):
        if columns <= order + 1 + (strength == 3 and order % 2 == 0):
            yield order**strength, partial(_polynomials, order, strength)
            return
        if strength == 2:
            digits = next(digits for digits in count(2) if (order + 1) * order ** (digits - 1) >= columns)
            yield digits * (order**2 - order) + order, partial(_product, columns, order, digits)


def _tuples(values: int, length: int) -> Numbers:
    return np.array(list(product(range(values), repeat=length)))


def _with_sum(columns: int, values: int, strength: int) -> Numbers:
    """Any one column follows from the others."""
    free = _tuples(values, strength)
    return np.column_stack([free, *[free.sum(axis=1) % values] * max(0, columns - strength)])


def _subsets(columns: int, rows: int) -> Numbers:
    """Kleitman and Spencer's, and Katona's: the columns are subsets that all meet, and of which none holds another."""
    chosen = islice(combinations(range(1, rows), (rows + 1) // 2), columns)
    return np.array([np.isin(range(rows), each) for each in chosen], dtype=np.int64).T


def _polynomials(order: int, strength: int) -> Numbers:
    """Bush's: a row has one polynomial's leading coefficients, and then its value at each element of a field."""
    plus, times = _field(order)
    coefficients = _tuples(order, strength)
    at = np.zeros((len(coefficients), order), dtype=np.int64)
    for coefficient in coefficients.T:
        at = plus[times[at, np.arange(order)], coefficient[:, None]]
    return np.column_stack([coefficients[:, : 1 + (strength == 3 and order % 2 == 0)], at])


def _product(columns: int, order: int, digits: int) -> Numbers:
    """A block of rows for each digit of the columns' numbers. Two columns differ in some digit, whose block has their
    unequal pairs. The first block has their equal pairs too, so the others leave out their constant rows."""
    square, numbers = _polynomials(order, 2), np.arange(columns)
    rest = numbers // (order + 1)
    later = (square[order:, 1 + rest // order**digit % order] for digit in range(digits - 1))
    return np.concatenate([square[:, numbers % (order + 1)], *later])


def _prime_of(number: int) -> int | None:
    """If it is a power of one."""
    prime = next(each for each in range(2, number + 1) if number % each == 0)
    return prime if prime ** round(math.log(number, prime)) == number else None


def _field(order: int) -> tuple[Numbers, Numbers]:
    """The tables of addition and multiplication. An element's digits are the coefficients of a polynomial in x."""
    prime = _prime_of(order) or order
    weights = prime ** np.arange(round(math.log(order, prime)))
    digits = np.arange(order)[:, None] // weights % prime
    plus = (digits[:, None] + digits) % prime @ weights
    shifted = np.pad(digits[:, :-1], ((0, 0), (1, 0)))
    for overflow in digits:  # what the first power of x that has no digit stands for
        times_x, powers = ((shifted + digits[:, -1:] * overflow) % prime @ weights).tolist(), [1]
        while len(powers) < order:
            powers.append(times_x[powers[-1]])
        if powers.pop() == 1 and len(set(powers)) == order - 1:
            break
    logarithms, times = np.argsort(powers), np.zeros_like(plus)
    times[1:, 1:] = np.array(powers)[(logarithms[:, None] + logarithms) % (order - 1)]
    return plus, times
