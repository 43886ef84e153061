"""Gate a scikit-learn model on payments, watch its real cost, and pick what to label next."""

import numpy as np
from sklearn.linear_model import LogisticRegression

from monitor import Monitor, Outcomes, Reference, Review

random = np.random.default_rng(0)


def payments(count, new_share=0.0):
    """Made-up payments, and which are fraud. The new kind is large but honest, unlike any before."""
    new = random.random(count) < new_share
    amount, risk = random.normal(50, 10, count) + 45 * new, random.normal(size=count)
    fraud = ~new & ((amount - 50) / 10 + risk + random.normal(0, 0.2, count) > 2)
    return {"amount": amount, "risk": risk}, fraud


def matrix(table):
    return np.column_stack(list(table.values()))


train, labels = payments(5000)
model = LogisticRegression().fit(matrix(train), labels)

# The reference is held-out data, on which the model's cost is measured too. Here an error costs 1.
held_out, labels = payments(5000)
mean_cost = np.mean(model.predict(matrix(held_out)) != labels)
gate = Monitor(Reference.fit(held_out), abstain_cost=10)
outcomes, review = Outcomes(gate.settings, mean_cost), Review(gate.reference, size=5)

for name, new_share in (("calm", 0.0), ("drifted", 0.3)):
    batch, truth = payments(5000, new_share)
    decisions = gate.decide(batch)
    wrong = model.predict(matrix(batch)) != truth
    outcomes.add(decisions, wrong)
    review.add(batch, decisions)
    print(
        f"{name}: abstained on {np.mean(~decisions.accepted):.1%}, wrong on "
        f"{wrong[decisions.accepted].mean():.1%} of the accepted and {wrong.mean():.1%} of all"
    )
    for alert in decisions.alerts:
        print(f"  alert {alert.state} at event {alert.index}: {'; '.join(alert.changes)}")

print(f"realised cost {outcomes.status().realised_cost:.2f}, bound {gate.status().worst_case_cost:.2f}")
print("label next:", ", ".join(f"amount {pick.event['amount']:.0f}" for pick in review.take()))
