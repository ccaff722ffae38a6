"""`python -m reclaim`: report and compare, and a way to the executable for the other commands."""

import sys

from reclaim._command.main import main

if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
