"""`python -m deciban` is the `deciban` command."""

import sys

from deciban.cli import main

sys.exit(main())
