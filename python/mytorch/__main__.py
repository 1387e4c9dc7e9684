"""`python -m mytorch` says what this build has, and what it uses on this machine."""

import argparse

from mytorch.__config__ import show

argparse.ArgumentParser(prog="python -m mytorch", description=__doc__).parse_args()
print(show().rstrip())
