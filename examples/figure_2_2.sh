#!/bin/sh
# Sutton and Barto's figure 2.2: ε-greedy action values on the 10-armed testbed.
hbc sweep Bandit --env Testbed --steps 1000 --runs 2000 eps=0,0.01,0.1 \
  --measure optimal --show return --show optimal --plot figure_2_2.png
