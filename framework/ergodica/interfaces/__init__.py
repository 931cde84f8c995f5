"""The five kinds of component, and what the engine hands them."""
