# @package _global_
study: engine.studies.entropy.synthetic.EntropySynthetic
# A model and its p_out, or for LFR its μ.
sets: [sbm_0.04, sbm_0.08, sbm_0.12, sbm_0.16, sbm_0.2, dcsbm_0.06, dcsbm_0.12, dcsbm_0.18, lfr_0.1, lfr_0.3, lfr_0.4]
methods: [spectral, leiden_cpm, se_hybrid, se_pure, infomap, greedy_modularity, se_free]
replicates: ${budgets.${budget}.replicates} # Seeds; each draws a new graph
n: 150
k: 3
p_in: 0.3
degree_exponent: 2.5 # Of the DC-SBM and LFR
lfr_n: 1000

budgets:
  full: { replicates: 4 }
  quick: { replicates: 2 }
