"""Running models, and one folder for each inspection."""
