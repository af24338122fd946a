"""`python -m asbuilt` is the `asbuilt` command."""

from .cli.main import main

if __name__ == "__main__":
    main()
