"""Lets 'python3 tests/hosts' run from anywhere. WHYWAIT_BIN says which build it tries."""
import sys
from pathlib import Path

if __name__ == "__main__":
    sys.dont_write_bytecode = True
    sys.path[0] = str(Path(__file__).resolve().parent.parent)
    from hosts.command import main
    sys.exit(main())
