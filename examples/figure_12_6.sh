#!/bin/sh
# Sutton and Barto's figure 12.6: TD(λ), which diverges at large step sizes, on the 19-state random walk.
hbc sweep TDLambda --env Walk --episodes 10 --runs 100 lam=0,0.4,0.8,0.9,0.95,0.975,0.99,1 rate=0:1:0.025 gamma=1 \
  --measure error --plot figure_12_6.png
