"""The names that common gases go by, so that one gas from two sources is one candidate."""

from functools import cache
from typing import NamedTuple

from plumelab.model.names import name_key

# CAS number | formula | names. A formula is listed as a name only where no isomer competes for it.
_TABLE = """
7664-41-7 | NH3 | ammonia; ammonia anhydrous; anhydrous ammonia; NH3
2551-62-4 | SF6 | sulfur hexafluoride; SF6
74-82-8 | CH4 | methane; CH4
74-84-0 | C2H6 | ethane; C2H6
74-98-6 | C3H8 | propane; n-propane; C3H8
106-97-8 | C4H10 | butane; n-butane
74-85-1 | C2H4 | ethylene; ethene; C2H4
115-07-1 | C3H6 | propene; propylene
74-86-2 | C2H2 | acetylene; ethyne; C2H2
106-99-0 | C4H6 | 1,3-butadiene; buta-1,3-diene
115-11-7 | C4H8 | isobutene; isobutylene; 2-methylpropene
78-79-5 | C5H8 | isoprene; 2-methyl-1,3-butadiene
71-43-2 | C6H6 | benzene; C6H6
108-88-3 | C7H8 | toluene; methylbenzene
95-47-6 | C8H10 | o-xylene; ortho-xylene; 1,2-dimethylbenzene
108-38-3 | C8H10 | m-xylene; meta-xylene; 1,3-dimethylbenzene
106-42-3 | C8H10 | p-xylene; para-xylene; 1,4-dimethylbenzene
100-42-5 | C8H8 | styrene; ethenylbenzene
67-56-1 | CH4O | methanol; methyl alcohol; CH3OH; MeOH
64-17-5 | C2H6O | ethanol; ethyl alcohol; C2H5OH; EtOH
71-23-8 | C3H8O | 1-propanol; n-propanol; n-propyl alcohol; propan-1-ol
67-63-0 | C3H8O | 2-propanol; isopropanol; isopropyl alcohol; propan-2-ol
71-36-3 | C4H10O | 1-butanol; n-butanol; n-butyl alcohol; butan-1-ol
67-64-1 | C3H6O | acetone; 2-propanone; propanone; CH3COCH3
78-93-3 | C4H8O | 2-butanone; butanone; methyl ethyl ketone; MEK
50-00-0 | CH2O | formaldehyde; methanal; HCHO; H2CO
75-07-0 | C2H4O | acetaldehyde; ethanal; CH3CHO
107-02-8 | C3H4O | acrolein; 2-propenal
64-18-6 | CH2O2 | formic acid; methanoic acid; HCOOH
64-19-7 | C2H4O2 | acetic acid; ethanoic acid; CH3COOH
141-78-6 | C4H8O2 | ethyl acetate; ethyl ethanoate
108-05-4 | C4H6O2 | vinyl acetate; ethenyl acetate
75-21-8 | C2H4O | ethylene oxide; oxirane
60-29-7 | C4H10O | diethyl ether; ethyl ether
1634-04-4 | C5H12O | methyl tert-butyl ether; MTBE
637-92-3 | C6H14O | ethyl tert-butyl ether; ETBE
107-13-1 | C3H3N | acrylonitrile; 2-propenenitrile
75-05-8 | C2H3N | acetonitrile; methyl cyanide; CH3CN
74-90-8 | HCN | hydrogen cyanide; HCN
74-87-3 | CH3Cl | chloromethane; methyl chloride; CH3Cl
74-83-9 | CH3Br | bromomethane; methyl bromide; CH3Br
75-09-2 | CH2Cl2 | dichloromethane; methylene chloride; CH2Cl2
67-66-3 | CHCl3 | chloroform; trichloromethane; CHCl3
56-23-5 | CCl4 | carbon tetrachloride; tetrachloromethane; CCl4
75-01-4 | C2H3Cl | vinyl chloride; chloroethene; chloroethylene
75-35-4 | C2H2Cl2 | 1,1-dichloroethene; 1,1-dichloroethylene; vinylidene chloride
79-01-6 | C2HCl3 | trichloroethylene; trichloroethene
127-18-4 | C2Cl4 | tetrachloroethylene; tetrachloroethene; perchloroethylene; C2Cl4
71-55-6 | C2H3Cl3 | 1,1,1-trichloroethane; methyl chloroform; CH3CCl3
75-69-4 | CCl3F | trichlorofluoromethane; CFC-11; CCl3F; CFCl3
75-71-8 | CCl2F2 | dichlorodifluoromethane; CFC-12; CCl2F2; CF2Cl2
75-72-9 | CClF3 | chlorotrifluoromethane; CFC-13; CClF3
75-73-0 | CF4 | carbon tetrafluoride; tetrafluoromethane; CFC-14; CF4
75-43-4 | CHCl2F | dichlorofluoromethane; HCFC-21; CHCl2F
75-45-6 | CHClF2 | chlorodifluoromethane; HCFC-22; CHClF2
75-46-7 | CHF3 | trifluoromethane; fluoroform; HFC-23; CHF3
75-10-5 | CH2F2 | difluoromethane; HFC-32; CH2F2
76-13-1 | C2Cl3F3 | 1,1,2-trichloro-1,2,2-trifluoroethane; CFC-113
76-14-2 | C2Cl2F4 | 1,2-dichlorotetrafluoroethane; CFC-114
76-15-3 | C2ClF5 | chloropentafluoroethane; CFC-115
76-16-4 | C2F6 | hexafluoroethane; perfluoroethane; PFC-116; C2F6
354-33-6 | C2HF5 | pentafluoroethane; HFC-125
811-97-2 | C2H2F4 | 1,1,1,2-tetrafluoroethane; HFC-134a
1717-00-6 | C2H3Cl2F | 1,1-dichloro-1-fluoroethane; HCFC-141b
75-68-3 | C2H3ClF2 | 1-chloro-1,1-difluoroethane; HCFC-142b
420-46-2 | C2H3F3 | 1,1,1-trifluoroethane; HFC-143a
75-37-6 | C2H4F2 | 1,1-difluoroethane; HFC-152a; CH3CHF2
7783-54-2 | NF3 | nitrogen trifluoride; NF3
7446-09-5 | SO2 | sulfur dioxide; SO2
7783-06-4 | H2S | hydrogen sulfide; H2S
75-15-0 | CS2 | carbon disulfide; CS2
463-58-1 | OCS | carbonyl sulfide; OCS
124-38-9 | CO2 | carbon dioxide; CO2
630-08-0 | CO | carbon monoxide; CO
10024-97-2 | N2O | nitrous oxide; N2O
10102-44-0 | NO2 | nitrogen dioxide; NO2
7697-37-2 | HNO3 | nitric acid; nitric acid anhydrous; HNO3
10028-15-6 | O3 | ozone; O3
7732-18-5 | H2O | water; water vapour; water vapor; H2O
75-44-5 | COCl2 | phosgene; carbonyl chloride; COCl2
7803-51-2 | PH3 | phosphine; PH3
78-40-0 | C6H15O4P | triethyl phosphate; TEP
756-79-6 | C3H9O3P | dimethyl methylphosphonate; DMMP
1445-75-6 | C7H17O3P | diisopropyl methylphosphonate; DIMP
107-44-8 | C4H10FO2P | sarin; isopropyl methylphosphonofluoridate
"""


class KnownGas(NamedTuple):
    cas: str
    formula: str
    names: tuple[str, ...]


def spelling_key(name: str) -> str:
    """`name_key`, blind also to British spelling and to a refrigerant's trade prefix."""
    key = name_key(name).replace("sulph", "sulf")
    for prefix in ("freon", "hcfc", "cfc", "hfc", "pfc"):
        if key.startswith(prefix) and key[len(prefix) :][:1].isdigit():
            return "r" + key[len(prefix) :]
    return key


@cache
def _by_name() -> dict[str, KnownGas]:
    found: dict[str, KnownGas] = {}
    for line in _TABLE.strip().splitlines():
        cas, formula, names = line.split(" | ")
        gas = KnownGas(cas, formula, tuple(names.split("; ")))
        found |= {spelling_key(name): gas for name in (cas, *gas.names)}
    return found


def known_gas(name_or_cas: str) -> KnownGas | None:
    return _by_name().get(spelling_key(name_or_cas))
