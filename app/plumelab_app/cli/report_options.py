"""The options that say whose report it is."""

from argparse import ArgumentParser, Namespace
from typing import Any

from plumelab.reports.options import ReportOptions


def add_byline_options(parser: ArgumentParser) -> Any:
    group = parser.add_argument_group("the report")
    group.add_argument("--site", default="", metavar="TEXT")
    group.add_argument("--date", default="", metavar="TEXT", help="of the survey")
    group.add_argument("--author", default="", metavar="TEXT")
    group.add_argument("--comments", default="", metavar="TEXT", help="for the first page")
    return group


def report_options(arguments: Namespace, **more: Any) -> ReportOptions:
    return ReportOptions(
        arguments.site, arguments.date, arguments.author, arguments.comments, **more
    )
