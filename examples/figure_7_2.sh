#!/bin/sh
# Sutton and Barto's figure 7.2: n-step TD on the 19-state random walk.
hbc sweep NStepTD --env Walk --episodes 10 --runs 100 n=1,2,4,8,16,32,64,128,256,512 rate=0:1:0.025 gamma=1 \
  --measure error --plot figure_7_2.png
