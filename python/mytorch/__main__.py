"""`python -m mytorch` runs a PyTorch program, or without one, describes this build."""

import sys

from mytorch._alias.launch import main

if __name__ == "__main__":
    main(sys.argv[1:])
