"""Each column's type, chosen once at fit."""
