"""Band arithmetic. A formula is parsed into NumPy operations from fixed tables, and never run."""

import re
from functools import partial
from typing import Any, NoReturn

import numpy as np

from plumelab.core.errors import PlumelabError
from plumelab.look.view import View, pixelwise
from plumelab.model.cube import Cube
from plumelab.physics.planck import brightness_temperature

MOST_CHARACTERS, MOST_DEPTH = 500, 24
_TOKEN = re.compile(r"(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|[a-z]\w*|\*\*|[<>]=|\S", re.ASCII)
_SIGN = 5  # binds tighter than a product, and looser than a power
_OPERATORS: dict[str, tuple[int, Any]] = {
    "<": (1, np.less),
    ">": (1, np.greater),
    "<=": (1, np.less_equal),
    ">=": (1, np.greater_equal),
    "+": (2, np.add),
    "-": (2, np.subtract),
    "*": (3, np.multiply),
    "/": (3, np.divide),
    "^": (6, np.power),
    "**": (6, np.power),
}
_FUNCTIONS: dict[str, tuple[int, Any]] = {
    "abs": (1, np.abs),
    "sqrt": (1, np.sqrt),
    "exp": (1, np.exp),
    "log": (1, np.log),
    "log10": (1, np.log10),
    "min": (2, np.minimum),
    "max": (2, np.maximum),
    "where": (3, np.where),
}
Term = int | np.float32 | tuple[Any, ...]  # a band's column, a number, or (function, *terms)


def band_arithmetic(cube: Cube, formula: str) -> View:
    """Such as "(b40 - um(10.3)) / b40". Bands count from b1, as the window and ENVI number them.

    `um(x)` and `cm(x)` are the bands nearest x µm and x cm⁻¹, and `bt(band)` is in kelvin.
    """
    parser = _Parser(cube, formula)
    term = parser.parse()
    values = pixelwise(parser.bands, partial(_where_known, term))
    return View(cube, (" ".join(formula.split()),), "Value", values)


class _Parser:
    def __init__(self, cube: Cube, formula: str) -> None:
        if len(formula) > MOST_CHARACTERS:
            raise PlumelabError(f"A formula has at most {MOST_CHARACTERS} characters.")
        self._cube, self._depth = cube, 0
        self._tokens = _TOKEN.findall(formula.lower().replace("−", "-"))[::-1]
        self.bands: list[int] = []

    def parse(self) -> Term:
        if not self._tokens:
            raise PlumelabError("Type a formula, such as (b40 - b30) / b30 or bt(um(10.3)).")
        term = self._expression(0)
        if self._tokens:
            self._expected("an operator", self._next())
        if not self.bands:
            raise PlumelabError("The formula names no band. Write one as b12, um(10.3) or cm(967).")
        return term

    def _next(self) -> str:
        return self._tokens.pop() if self._tokens else ""

    def _expected(self, what: str, token: str) -> NoReturn:
        found = f"has “{token}”" if token else "ends"
        raise PlumelabError(f"The formula {found} where {what} should be.")

    def _take(self, wanted: str) -> None:
        if (token := self._next()) != wanted:
            self._expected(f"“{wanted}”", token)

    def _expression(self, floor: int) -> Term:
        """Takes the operators that bind tighter than `floor`."""
        self._depth += 1
        if self._depth > MOST_DEPTH:
            raise PlumelabError(f"A formula nests at most {MOST_DEPTH} deep.")
        term = self._operand()
        while self._tokens and _OPERATORS.get(self._tokens[-1], (0,))[0] > floor:
            strength, function = _OPERATORS[self._next()]
            term = function, term, self._expression(strength - (function is np.power))
        self._depth -= 1
        return term

    def _operand(self) -> Term:
        token = self._next()
        if token in ("-", "+"):
            return np.negative if token == "-" else np.positive, self._expression(_SIGN)
        if token == "(":
            self._tokens.append(token)
            return self._arguments(1)[0]
        if re.match(r"\.?[0-9]", token):
            with np.errstate(over="ignore"):
                return np.float32(token)
        if re.fullmatch(r"b[0-9]+", token):
            if not 1 <= int(token[1:]) <= len(self._cube.bands):
                raise PlumelabError(f"There is no {token}: bands run to b{len(self._cube.bands)}.")
            return self._column(int(token[1:]) - 1)
        if token in ("um", "cm"):
            return self._column(self._nearest(token, self._arguments(1)[0]))
        if token == "bt":
            if not (isinstance(band := self._arguments(1)[0], int) and self._cube.thermal):
                raise PlumelabError("bt takes one band of thermal radiance, as in bt(b12).")
            microns = np.float32(self._cube.bands.wavelength[self.bands[band]])
            return brightness_temperature, microns, band
        if token not in _FUNCTIONS:
            self._expected(f"a band, a number or one of {', '.join(_FUNCTIONS)}", token)
        count, function = _FUNCTIONS[token]
        return function, *self._arguments(count)

    def _arguments(self, count: int) -> list[Term]:
        terms = []
        for opening in "(" + "," * (count - 1):
            self._take(opening)
            terms.append(self._expression(0))
        self._take(")")
        return terms

    def _nearest(self, unit: str, place: Term) -> int:
        bands = self._cube.bands
        if not isinstance(place, np.float32) or place <= 0:
            raise PlumelabError(f"{unit} takes a positive number, as in um(10.3) or cm(967).")
        gaps = np.abs(bands.wavelength - (place if unit == "um" else 1e4 / float(place)))
        if not (gaps <= 2 * bands.fwhm).any():
            raise PlumelabError(f"No band is near {unit}({place:g}): there are {bands.describe()}.")
        return int(gaps.argmin())

    def _column(self, band: int) -> int:
        if band not in self.bands:
            self.bands.append(band)
        return self.bands.index(band)


def _evaluate(term: Term, spectra: np.ndarray) -> Any:
    if isinstance(term, tuple):
        function, *terms = term
        return np.asarray(function(*(_evaluate(each, spectra) for each in terms)), np.float32)
    return spectra[:, term] if isinstance(term, int) else term


def _where_known(term: Term, spectra: np.ndarray) -> np.ndarray:
    """A comparison would turn a missing value into 0."""
    return np.where(np.isfinite(spectra).all(1), _evaluate(term, spectra), np.nan)
