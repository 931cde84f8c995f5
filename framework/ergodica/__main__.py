import sys

from ergodica.cli import main

sys.exit(main())
