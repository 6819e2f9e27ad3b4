"""Sutton and Barto's figure 6.5: Q-learning overrates the noisy way to the left, and double Q-learning does not."""

import matplotlib.pyplot as plt

import hbc

for learner in ("QTable", "Double"):
    grid = hbc.sweep(learner, "MaxBias", episodes=300, runs=10_000, params={"gamma": 1}, measures=["left"])
    plt.plot(range(1, 301), grid.measures["left"].mean(axis=0), label=learner)
plt.axhline(0.05, color="grey", linestyle="--", label="the least that ε = 0.1 allows")
plt.gca().set(xlabel="episode", ylabel="share of runs that go left", ylim=(0, 1))
plt.legend()
plt.savefig("figure_6_5.png")
