#!/bin/sh
# Sutton and Barto's figure 8.2: Dyna-Q in the maze, with 0, 5 and 50 planning steps.
hbc sweep DynaQ --env Maze --episodes 50 --runs 30 planning=0,5,50 rate=0.1 gamma=0.95 --plot figure_8_2.png
