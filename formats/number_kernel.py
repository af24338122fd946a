"""Parsing rows of plain numbers, compiled. Importing this loads numba."""

import numpy as np
from numba import njit

_POWERS = np.array([float(10**power) for power in range(23)])  # All exact in float64.
_NEWLINE, _TAB, _SPACE, _PLUS, _MINUS, _ZERO, _NINE, _E = b"\n\t +-09e"
_QUOTE, _HASH, _PERCENT, _SLASH = b'"#%/'


@njit(cache=True, nogil=True)
def parse_rows(
    text: np.ndarray, separator: int, decimal: int, places: np.ndarray, values: np.ndarray
) -> int:
    """Fill `values` and return the number of rows, or -1 at anything unusual.

    text: uint8 that ends with a newline, and has no more lines than `values` has rows.
    separator: a space stands for any run of spaces and tabs.
    places: for each cell of a row, its column in `values`, or -1 to pass it over.
    Numbers of up to 15 digits are exact; longer ones may be off in their last binary place or two.
    """
    tab = _SPACE if separator == _TAB else _TAB  # A tab is padding unless it parts the cells.
    at = row = 0
    while at < len(text):
        if text[at] == _NEWLINE:
            at += 1
            continue
        for cell in range(len(places)):
            while text[at] == _SPACE or text[at] == tab:
                at += 1
            start = at
            if places[cell] >= 0:
                at, values[row, places[cell]] = _number(text, at, decimal)
            else:
                at = _pass_over(text, at, separator, tab)
            if at < 0 or (at == start and separator == _SPACE):
                return -1
            end = at
            while text[at] == _SPACE or text[at] == tab:
                at += 1
            if cell == len(places) - 1:
                if text[at] != _NEWLINE:
                    return -1
                at += 1
            elif text[at] == separator:
                at += 1
            elif separator != _SPACE or at == end:
                return -1
        row += 1
    return row


@njit(inline="always")
def _pass_over(text: np.ndarray, at: int, separator: int, tab: int) -> int:
    while text[at] != separator and text[at] != _NEWLINE:
        code = text[at]
        if code == tab and separator == _SPACE:
            break
        if code < _SPACE or code in (_QUOTE, _HASH, _PERCENT, _SLASH):
            return -1
        at += 1
    return at


@njit(inline="always")
def _number(text: np.ndarray, at: int, decimal: int) -> tuple[int, float]:
    """Return where the number ends, or -1, and its value."""
    sign = -1.0 if text[at] == _MINUS else 1.0
    at += text[at] == _MINUS or text[at] == _PLUS
    start, whole, power = at, 0, 0
    while _ZERO <= text[at] <= _NINE:
        whole = whole * 10 + (int(text[at]) - _ZERO)
        at += 1
    digits = at - start
    if digits > 17:
        return -1, 0.0
    if text[at] == decimal:
        at += 1
        while _ZERO <= text[at] <= _NINE:
            if whole < 10**17:
                whole = whole * 10 + (int(text[at]) - _ZERO)
                power -= 1
            digits += 1
            at += 1
    if text[at] | 32 == _E:
        direction = -1 if text[at + 1] == _MINUS else 1
        at += 2 if text[at + 1] == _MINUS or text[at + 1] == _PLUS else 1
        start, exponent = at, 0
        while _ZERO <= text[at] <= _NINE and exponent < 100:
            exponent = exponent * 10 + (int(text[at]) - _ZERO)
            at += 1
        digits *= at > start
        power += direction * exponent
    if digits == 0 or not -44 <= power <= 22:
        return -1, 0.0
    if power < -22:
        return at, sign * whole / _POWERS[22] / _POWERS[-22 - power]
    return at, sign * (whole / _POWERS[-power] if power < 0 else whole * _POWERS[power])
