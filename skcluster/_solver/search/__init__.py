"""The search for a better start. `policy` says what to try, and for how long."""
