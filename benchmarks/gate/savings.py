"""What the gate saves on real streams, and how well it estimates cost."""

from collections import deque
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import gmean

from benchmarks.datasets import REAL_STREAMS, real_stream
from benchmarks.figures import Figure, publish
from benchmarks.gate.peers import STRETCH, calibrated_risks, nannyml_costs
from benchmarks.gate.served import MODELS, SCENARIOS, losses, serve
from monitor import Monitor

COSTS = (10, 2)
STEP, DELAY = 250, 1000
"""Events are decided in batches of the first, and outcomes come the second later."""
FEEDBACK = {
    "demur": None,
    "With outcomes": lambda decisions: np.ones(len(decisions), bool),
    "A tenth of them": lambda decisions: (decisions.first_index + np.arange(len(decisions))) % 10 == 0,
    "Accepted only": lambda decisions: decisions.accepted,
}
"""Which events get an outcome."""
COST_TARGETS = {
    "demur": {10: (0.94, 0.93, 0.58), 2: (0.68, 0.68, 0.40), "worst": 1.10},
    "With outcomes": {10: (0.89, 0.89, 0.56), 2: (0.62, 0.62, 0.38), "worst": 1.03},
}
ESTIMATE_TARGETS = {"natural": (0.8, 0.55), "harmful": (0.35, 0.3)}


@dataclass(frozen=True)
class Run:
    """One entry for each live event."""

    accepted: np.ndarray
    expected: np.ndarray


def run(reference, events, labels, feedback=None, **settings):
    gate, late, parts = Monitor(reference, **settings), deque(), []
    for start in range(0, len(events), STEP):
        ids = np.arange(start, min(start + STEP, len(events)))
        decisions = gate.decide(events[start : start + STEP])
        parts.append((decisions.accepted, decisions.expected_cost))
        if feedback is not None:
            gate.outcomes.expect(ids, decisions)
            late.append(ids[feedback(decisions)])
            if len(late) > DELAY // STEP:
                due = late.popleft()
                gate.outcomes.record(due, labels=labels[due])
    return Run(*map(np.concatenate, zip(*parts, strict=True)))


def measure(folder, names):
    """Tables of costs, and of the estimates' errors."""
    costs, errors = [], []
    for name in names:
        for model in MODELS:
            served = serve(real_stream(folder, name), model)
            reference, risks, nanny = served.fit(), calibrated_risks(served), nannyml_costs(served)
            for scenario, live in served.live.items():
                case = {"Stream": name, "Model": model, "Scenario": scenario}
                real = losses(live) / reference.model.mean_cost
                stream = reference, reference.schema.coerce(live), live["label"].to_numpy()
                for k in COSTS:
                    runs = {
                        gate: run(*stream, feedback, abstain_cost=k) for gate, feedback in FEEDBACK.items()
                    }
                    worst = Monitor(reference, abstain_cost=k, gate="worst-case").decide(stream[1])
                    gates = {"Worst case": worst.accepted, "Confidence cut": risks[scenario] <= k}
                    gates["Plain cut"] = runs["demur"].expected <= k
                    gates |= {gate: each.accepted for gate, each in runs.items()}
                    ratios = {
                        gate: np.where(flags, real, k).mean() / real.mean() for gate, flags in gates.items()
                    }
                    costs.append(case | {"k": k} | ratios)
                    if k == COSTS[0]:
                        errors.append(case | _errors(runs, real, nanny[scenario]))
    return pd.DataFrame(costs), pd.DataFrame(errors)


def _means(values, length):
    return values[: len(values) // length * length].reshape(-1, length).mean(axis=1)


def _errors(runs, real, nanny):
    truth = _means(real, STRETCH)
    own = {gate: np.abs(_means(runs[gate].expected, STRETCH) - truth).mean() for gate in COST_TARGETS}
    return {gate: error / np.abs(nanny - truth).mean() for gate, error in own.items()}


def cost_rows(costs):
    gates = list(costs.columns[4:])
    for k in COSTS:
        for at, scenario in enumerate(SCENARIOS):
            some = costs[(costs["k"] == k) & (costs["Scenario"] == scenario)]
            targets = {gate: each[k][at] for gate, each in COST_TARGETS.items()}
            yield {"k": k, "Scenario": scenario} | {g: Figure(gmean(some[g]), targets.get(g)) for g in gates}
    worst = {gate: Figure(costs[gate].max(), COST_TARGETS.get(gate, {}).get("worst")) for gate in gates}
    yield {"k": "", "Scenario": "The worst single case"} | worst


def stream_rows(costs, errors):
    """Each cell is natural / harmless / harmful."""
    for (name, model), some in costs.groupby(["Stream", "Model"], sort=False):
        row = {"Stream": name, "Model": model}
        for k in COSTS:
            for gate in ("Confidence cut", *COST_TARGETS):
                row[f"{gate}, k = {k}"] = _each(some[some["k"] == k][gate])
        own = errors[(errors["Stream"] == name) & (errors["Model"] == model)]
        yield row | {"Estimate's error over NannyML's": _each(own["demur"])}


def _each(ratios):
    return " / ".join(f"{ratio:.2f}" for ratio in ratios)


def estimate_rows(errors):
    for scenario, targets in ESTIMATE_TARGETS.items():
        some = errors[errors["Scenario"] == scenario]
        pairs = zip(COST_TARGETS, targets, strict=True)
        yield {"Scenario": scenario} | {gate: Figure(gmean(some[gate]), target) for gate, target in pairs}


def publish_savings(folder, names):
    costs, errors = measure(folder, names or REAL_STREAMS)
    publish("savings", cost_rows(costs))
    publish("savings-streams", stream_rows(costs, errors))
    publish("estimates", estimate_rows(errors))
