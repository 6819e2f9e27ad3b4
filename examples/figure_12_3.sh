#!/bin/sh
# Sutton and Barto's figure 12.3: the offline λ-return algorithm on the 19-state random walk.
hbc sweep OfflineLambda --env Walk --episodes 10 --runs 100 lam=0,0.4,0.8,0.9,0.95,0.975,0.99,1 rate=0:1:0.025 gamma=1 \
  --measure error --plot figure_12_3.png
