"""Sutton and Barto's example 6.6: Q-learning finds the cliff's edge, and SARSA earns more on a safer path."""

import matplotlib.pyplot as plt

import hbc

for learner in ("QTable", "Sarsa"):
    grid = hbc.sweep(learner, "Cliff", episodes=500, runs=1000, params={"rate": 0.5, "gamma": 1})
    plt.plot(range(1, 501), grid.returns.mean(axis=0), label=learner)
    hbc.train(learner, "Cliff", episodes=3000, params={"rate": 0.1, "gamma": 1}).picture(f"cliff_{learner}.png")
plt.gca().set(xlabel="episode", ylabel="return", ylim=(-100, 0))
plt.legend()
plt.savefig("cliff_walking.png")
