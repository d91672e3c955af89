import argparse

from benchmarks.features import COLUMNS, ROUTES, run
from benchmarks.features.workload import SIZES
from benchmarks.harness import print_table

parser = argparse.ArgumentParser(description="Time some of the features.")
parser.add_argument("--match", default="", help="a regular expression for their names")
parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
parser.add_argument("--routes", nargs="+", choices=ROUTES, default=ROUTES)
parser.add_argument("--seed", type=int, help="a new one by default")
print_table(COLUMNS, run(**vars(parser.parse_args())))
