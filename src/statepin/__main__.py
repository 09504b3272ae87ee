"""`python -m statepin`."""

import sys

from statepin.cli import main

if __name__ == "__main__":
    sys.exit(main())
