#!/usr/bin/env python3
from forgeweb.cli import main

if __name__ == "__main__":
    main()
