"""Finding and measuring the filaments of printed concrete."""
