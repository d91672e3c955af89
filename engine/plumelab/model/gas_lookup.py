"""Finding a gas among those of a result or a truth."""

from collections.abc import Callable, Mapping, Sequence

from plumelab.core.errors import PlumelabError
from plumelab.core.wording import listed
from plumelab.model.names import name_key
from plumelab.model.synonyms import known_gas, spelling_key


def gas_index(name: str, names: Sequence[str], not_searched: Mapping[str, str]) -> int:
    """The place in `names` of a gas given by name, synonym, CAS number or formula.

    A gas that was not searched for is refused, because its empty map would read as an all-clear.
    """
    wanted, every = name.removesuffix(" (modelled)"), dict.fromkeys((*names, *not_searched))
    tests: list[Callable[[str], object]] = [
        lambda each: each in (name, wanted),
        lambda each: name_key(each) == name_key(wanted),
        lambda each: (gas := known_gas(each)) and gas == known_gas(wanted),
        lambda each: (gas := known_gas(each)) and spelling_key(gas.formula) == spelling_key(wanted),
    ]
    found = next(filter(None, (list(filter(test, every)) for test in tests)), [])
    if len(found) > 1:
        raise PlumelabError(f"“{name}” could mean {listed(found, 'or')}; give the name exactly.")
    if not found:
        held = f"There are maps of {listed(names)}." if names else "These maps have no names."
        raise PlumelabError(f"There is no map of “{name}”. {held}")
    if found[0] in not_searched:
        raise PlumelabError(f"{found[0]} was not searched for: {not_searched[found[0]]}.")
    return names.index(found[0])
