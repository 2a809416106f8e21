"""The `scgamp` command, which also runs as `python -m scgamp`."""

import signal
import sys

from . import _native


def main() -> None:
    """Run the command line, and exit with its status."""
    # Python's own handler would not run until the command had finished.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(_native.main(["scgamp", *sys.argv[1:]]))


if __name__ == "__main__":
    main()
