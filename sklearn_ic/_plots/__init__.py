"""What `ICDisplay` draws on Matplotlib's axes."""
