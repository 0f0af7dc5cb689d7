# @package _global_
noise: 0 # The share of its edges that each graph loses, on its own
# The study does not state these; they are graphsweep's choices.
epochs: 200
hidden: 32
learning_rate: 0.01
cpm_resolution: density # Of the unplanted graph; or a number
leiden: native # or igraph, leidenalg
