# @package _global_
study: engine.studies.margin.sbm.MarginSbm
p_in: 0.3
replicates: ${budgets.${budget}.replicates}
methods: null # Clustering methods to score beside the labels: names, or module:function

# Expected against sampled graphs.
n: ${budgets.${budget}.n}
k: [2, 4, 8]
p_out: [0.04, 0.2]

# The detection threshold; and shuffled labels, at the lowest threshold_p_out.
base_n: ${budgets.${budget}.base_n}
base_k: 4
threshold_p_out: [0.02, 0.06, 0.1, 0.14, 0.16, 0.18, 0.2, 0.22, 0.26, 0.3]
shuffled: [0, 0.05, 0.1, 0.25, 0.5, 1]

budgets:
  full: { n: [96, 192, 384, 768, 1536], base_n: 600, replicates: 5 }
  quick: { n: [96, 192, 384], base_n: 300, replicates: 2 }
