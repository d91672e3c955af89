"""The names that common gases go by, so that one gas from two sources is one candidate."""

import re
from functools import cache
from typing import NamedTuple

from plumelab.model.formula import formula_mass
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
75-28-5 | C4H10 | isobutane; 2-methylpropane
109-66-0 | C5H12 | pentane
78-78-4 | C5H12 | isopentane; 2-methylbutane
110-54-3 | C6H14 | hexane
142-82-5 | C7H16 | heptane
111-65-9 | C8H18 | octane
540-84-1 | C8H18 | isooctane; 2,2,4-trimethylpentane
111-84-2 | C9H20 | nonane
124-18-5 | C10H22 | decane
110-82-7 | C6H12 | cyclohexane
106-98-9 | C4H8 | 1-butene; but-1-ene
590-18-1 | C4H8 | cis-2-butene
624-64-6 | C4H8 | trans-2-butene
74-99-7 | C3H4 | propyne; methylacetylene
463-49-0 | C3H4 | allene; propadiene
100-41-4 | C8H10 | ethylbenzene
91-20-3 | C10H8 | naphthalene
108-95-2 | C6H6O | phenol
108-90-7 | C6H5Cl | chlorobenzene
110-86-1 | C5H5N | pyridine
110-00-9 | C4H4O | furan
109-99-9 | C4H8O | tetrahydrofuran; THF
123-91-1 | C4H8O2 | 1,4-dioxane
115-10-6 | C2H6O | dimethyl ether; methoxymethane
75-56-9 | C3H6O | propylene oxide; methyloxirane
107-21-1 | C2H6O2 | ethylene glycol; 1,2-ethanediol
141-46-8 | C2H4O2 | glycolaldehyde; hydroxyacetaldehyde
107-22-2 | C2H2O2 | glyoxal
108-10-1 | C6H12O | methyl isobutyl ketone; 4-methyl-2-pentanone; MIBK
107-31-3 | C2H4O2 | methyl formate
79-20-9 | C3H6O2 | methyl acetate
123-86-4 | C6H12O2 | butyl acetate
140-88-5 | C5H8O2 | ethyl acrylate
80-62-6 | C5H8O2 | methyl methacrylate
2278-22-0 | C2H3NO5 | peroxyacetyl nitrate; PAN
74-89-5 | CH5N | methylamine; CH3NH2
124-40-3 | C2H7N | dimethylamine
75-50-3 | C3H9N | trimethylamine
302-01-2 | N2H4 | hydrazine; N2H4
75-52-5 | CH3NO2 | nitromethane
74-93-1 | CH4S | methanethiol; methyl mercaptan; CH3SH
75-18-3 | C2H6S | dimethyl sulfide
74-88-4 | CH3I | iodomethane; methyl iodide; CH3I
75-00-3 | C2H5Cl | chloroethane; ethyl chloride
75-34-3 | C2H4Cl2 | 1,1-dichloroethane
107-06-2 | C2H4Cl2 | 1,2-dichloroethane; ethylene dichloride
306-83-2 | C2HCl2F3 | 2,2-dichloro-1,1,1-trifluoroethane; HCFC-123
2837-89-0 | C2HClF4 | 2-chloro-1,1,1,2-tetrafluoroethane; HCFC-124
422-56-0 | C3HCl2F5 | 3,3-dichloro-1,1,1,2,2-pentafluoropropane; HCFC-225ca
507-55-1 | C3HCl2F5 | 1,3-dichloro-1,1,2,2,3-pentafluoropropane; HCFC-225cb
359-35-3 | C2H2F4 | 1,1,2,2-tetrafluoroethane; HFC-134
431-89-0 | C3HF7 | 1,1,1,2,3,3,3-heptafluoropropane; HFC-227ea
690-39-1 | C3H2F6 | 1,1,1,3,3,3-hexafluoropropane; HFC-236fa
460-73-1 | C3H3F5 | 1,1,1,3,3-pentafluoropropane; HFC-245fa
406-58-6 | C4H5F5 | 1,1,1,3,3-pentafluorobutane; HFC-365mfc
754-12-1 | C3H2F4 | 2,3,3,3-tetrafluoropropene; HFO-1234yf
76-19-7 | C3F8 | octafluoropropane; perfluoropropane; PFC-218; C3F8
115-25-3 | C4F8 | octafluorocyclobutane; perfluorocyclobutane
353-59-3 | CBrClF2 | bromochlorodifluoromethane; Halon-1211
75-63-8 | CBrF3 | bromotrifluoromethane; Halon-1301
373-80-8 | CF8S | trifluoromethyl sulfur pentafluoride; SF5CF3
2699-79-8 | SO2F2 | sulfuryl fluoride; SO2F2
353-50-4 | COF2 | carbonyl fluoride; COF2
14545-72-3 | ClNO3 | chlorine nitrate; ClONO2
10102-03-1 | N2O5 | dinitrogen pentoxide; N2O5
10102-43-9 | NO | nitric oxide; nitrogen monoxide; NO
7722-84-1 | H2O2 | hydrogen peroxide; H2O2
7647-01-0 | HCl | hydrogen chloride; HCl
7664-39-3 | HF | hydrogen fluoride; HF
10035-10-6 | HBr | hydrogen bromide; HBr
7784-42-1 | AsH3 | arsine; AsH3
7803-62-5 | SiH4 | silane; SiH4
7783-61-1 | SiF4 | silicon tetrafluoride; SiF4
7637-07-2 | BF3 | boron trifluoride; BF3
10294-34-5 | BCl3 | boron trichloride; BCl3
"""


class KnownGas(NamedTuple):
    cas: str
    formula: str
    names: tuple[str, ...]


def spelling_key(name: str) -> str:
    """`name_key`, blind also to British spelling and to a refrigerant's trade prefix."""
    key = name_key(name).replace("sulph", "sulf")
    for prefix in ("freon", "hcfc", "cfc", "hfc", "pfc", "hfo"):
        if key.startswith(prefix) and key[len(prefix) :][:1].isdigit():
            return "r" + key[len(prefix) :]
    return key


def gas_key(name: str) -> str:
    """`spelling_key`, blind also to words that name no other gas: "n-", "anhydrous", "monomer"."""
    bare = re.sub(r"(?i)(?<![^\W_])(anhydrous|monomer|vapou?r)(?![^\W_])", "", name)
    # A capital N is a locant, as in N-methylaniline, unless the whole name is in capitals.
    straight = r"(?i:n|normal)" if bare.isupper() else r"(?:n|[Nn]ormal|N(?=.[A-Za-z]{3,9}ane$))"
    bare = re.sub(rf"^{straight}[-_ ](?=(?i:prop|but|pent|amyl|hex|hept|oct|non|\w*dec))", "", bare)
    return spelling_key(bare) or spelling_key(name)


@cache
def _by_name() -> dict[str, KnownGas]:
    found: dict[str, KnownGas] = {}
    for line in _TABLE.strip().splitlines():
        cas, formula, names = line.split(" | ")
        gas = KnownGas(cas, formula, tuple(names.split("; ")))
        found |= {gas_key(name): gas for name in (cas, *gas.names)}
    return found


def known_gas(name_or_cas: str) -> KnownGas | None:
    return _by_name().get(gas_key(name_or_cas))


def molar_mass(name: str, cas: str = "", formula: str = "") -> float | None:
    """g/mol. The table comes before a file's own formula, which may be an abbreviation."""
    known = known_gas(cas or name)
    return formula_mass(known.formula if known else formula)
