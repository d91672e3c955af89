"""The mass of a molecule from its formula."""

import re

# Standard atomic weights, in g/mol, of the elements that gases are made of.
_WEIGHTS = {
    **{"H": 1.008, "D": 2.014, "B": 10.81, "C": 12.011, "N": 14.007, "O": 15.999, "F": 18.998},
    **{"Al": 26.982, "Si": 28.085, "P": 30.974, "S": 32.06, "Cl": 35.45, "Ti": 47.867},
    **{"Fe": 55.845, "Ni": 58.693, "Ge": 72.63, "As": 74.922, "Se": 78.971, "Br": 79.904},
    **{"Mo": 95.95, "Sn": 118.71, "Sb": 121.76, "I": 126.904, "W": 183.84, "Hg": 200.592},
    **{"Pb": 207.2, "U": 238.029},
}
_SUBSCRIPTS = str.maketrans("₀₁₂₃₄₅₆₇₈₉[]", "0123456789()", " =")


def formula_mass(formula: str) -> float | None:
    """g/mol, or None for what is no formula, such as the trade name "CFC-11" or "HFC134a"."""
    text = formula.translate(_SUBSCRIPTS)
    if re.match(r"(H?[CF]FC|[HP]FC|HFO|F)\d\d", text):
        return None
    groups = [0.0]
    parts = re.findall(r"([A-Z][a-z]?|\)|\((?!\d))([1-9]\d{0,2})?", text)
    if "".join(map("".join, parts)) != text:
        return None
    for symbol, count in parts:
        if symbol == "(":
            groups.append(0.0)
            continue
        mass = groups.pop() if symbol == ")" else _WEIGHTS.get(symbol)
        if mass is None or not groups:
            return None
        groups[-1] += mass * int(count or 1)
    return round(groups[0], 3) if len(groups) == 1 and groups[0] else None
