"""Everything concrete. These plugins load exactly as anyone else's do."""
