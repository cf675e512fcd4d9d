"""Results: their records, their store, and the statistics drawn from them."""
