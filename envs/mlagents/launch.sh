#!/bin/sh
# The program for `mlagents-learn --env`. What follows --env-args goes to `gridworld-sensors connect`:
#
#     mlagents-learn envs/mlagents/food_collector.yaml --env envs/mlagents/launch.sh \
#         --env-args FoodCollector --sensors grid,state --worlds 32
#
# The trainer has a Python environment of its own, so look in this clone's .venv before PATH.
PATH="$(dirname "$0")/../../.venv/bin:$PATH"
exec gridworld-sensors connect "$@"
