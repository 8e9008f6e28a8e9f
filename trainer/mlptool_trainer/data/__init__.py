"""Reading data sets and single samples from users' files."""
