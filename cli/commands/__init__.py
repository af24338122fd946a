"""One module for each family of commands; importing it adds them to the app."""
