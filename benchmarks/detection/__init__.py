"""How soon drift is noticed, and how seldom nothing is mistaken for it."""
