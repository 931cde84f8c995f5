"""Many runs: their description, their execution and store, and what to make of them."""
