"""Prints the figures of docs/timelines.md. Without an argument, all sections run."""

import argparse
import logging

from benchmarks.timelines.accuracy import print_accuracy
from benchmarks.timelines.speed import print_speed
from benchmarks.timelines.streams import print_streams

SECTIONS = {"accuracy": print_accuracy, "speed": print_speed, "streams": print_streams}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("sections", nargs="*", choices=SECTIONS)
logging.disable(logging.WARNING)
for section in parser.parse_args().sections or SECTIONS:
    SECTIONS[section]()
