"""The one loop: a request becomes a plan, and the plan is run in batches of steps."""
