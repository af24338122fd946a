"""Finding, installing and running the engine: the `asbuilt` command, in a child process."""
