"""Boosted trees and logistic regression, for the witness and for the estimates of cost."""
