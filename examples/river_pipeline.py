"""Let a river classifier abstain, on river's copy of the Statlog Shuttle data with a planted sensor fault."""

from river import datasets, linear_model, metrics, preprocessing

from monitor import AbstainingClassifier, RiverGate

FAULT_FROM, EVENTS = 4000, 6000

# The gate goes outside the scaler, which would otherwise adapt to a drift and hide it.
classifier = preprocessing.StandardScaler() | linear_model.LogisticRegression()
model = AbstainingClassifier(classifier, RiverGate(warm_up=2000, abstain_cost=10))
accuracy, abstention = metrics.Accuracy(), {"before": [], "after": []}

for index, (x, y) in enumerate(datasets.Shuttle().take(EVENTS)):
    if index >= FAULT_FROM and index % 2:
        x["f1"] = x["f1"] * 1.8 + 32
    prediction = model.predict_one(x)
    abstention["before" if index < FAULT_FROM else "after"].append(prediction is None)
    if prediction is not None:
        accuracy.update(y, prediction)
    model.learn_one(x, y)
    if model.gate.drift_detected:
        print(f"drift at event {index}: {'; '.join(model.gate.alerts[0].changes)}")

for when, flags in abstention.items():
    print(f"abstained on {sum(flags) / len(flags):.1%} {when} the fault")
print(f"accuracy on the accepted: {accuracy.get():.1%}")
