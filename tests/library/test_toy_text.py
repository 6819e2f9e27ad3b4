"""Compiled learners solve Gymnasium's tasks through their own methods."""

import gymnasium as gym
import numpy as np
import pytest
from learners import accepted


def trained(kind, env, episodes, eps, **settings):
    learner = kind(env.observation_space.n, env.action_space.n, rng=0)
    env.reset(seed=0)
    for _ in range(episodes):
        s, done, cut = env.reset()[0], False, False
        a = learner.pick(s, eps)
        while not (done or cut):
            s2, rw, done, cut, _ = env.step(a)
            a2 = learner.pick(s2, eps)
            step = {"s": s, "a": a, "rw": rw, "s2": s2, "a2": a2, "done": done, "cut": cut}
            learner.train(**accepted(learner.train, step), **settings)
            s, a = s2, a2
    return learner


def greedy_return(learner, env, seed):
    s, total = env.reset(seed=seed)[0], 0
    for _ in range(100):
        s, rw, done, _, _ = env.step(int(np.argmax(learner.q[s])))
        total += rw
        if done:
            return total
    return -np.inf


@pytest.mark.parametrize(("name", "episodes"), [("QTable", 300), ("Dyna", 20), ("DynaQ", 80)])
def test_off_policy_learners_find_the_cliffs_shortest_path(shipped, name, episodes):
    env = gym.make("CliffWalking-v1")
    assert greedy_return(trained(shipped(name), env, episodes, 0.1, rate=0.5, gamma=1), env, 0) == -13


def test_watkins_finds_it_too_with_enough_exploration_to_undo_its_early_pessimism(shipped):
    env = gym.make("CliffWalking-v1")
    assert greedy_return(trained(shipped("WatkinsQ"), env, 300, 0.5, rate=0.5, gamma=1, lam=0.5), env, 0) == -13


def test_expected_sarsa_keeps_away_from_the_cliff(shipped):
    env = gym.make("CliffWalking-v1")
    assert greedy_return(trained(shipped("Expected"), env, 300, 0.1, rate=0.5, gamma=1), env, 0) in (-15, -17)


def best_taxi_returns(env):
    """By value iteration over Gymnasium's own table, in which every move is certain."""
    moves = np.array([[outcomes[0] for outcomes in row.values()] for row in env.unwrapped.P.values()], dtype=float)
    v = np.zeros(len(moves))
    for _ in range(100):
        v = (moves[..., 2] + (1 - moves[..., 3]) * v[moves[..., 1].astype(int)]).max(1)
    return v


def test_q_learning_drives_the_taxi_optimally(shipped):
    env = gym.make("Taxi-v4")
    learner, best = trained(shipped("QTable"), env, 3000, 0.1, rate=1, gamma=1), best_taxi_returns(env)
    shortfalls = [best[env.reset(seed=seed)[0]] - greedy_return(learner, env, seed) for seed in range(100)]
    assert 0 <= np.mean(shortfalls) < 0.1
