"""How a race is timed, tuned and reported, whatever is raced."""
