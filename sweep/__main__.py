import os
import sys

if __name__ == "__main__":
    # `-m` puts the working folder first, where a user's bisect.py would hide the real one.
    if sys.path[0] == os.getcwd():
        sys.path.append(sys.path.pop(0))

    from sweep.commands.cli import main

    sys.exit(main(sys.argv[1:]))
