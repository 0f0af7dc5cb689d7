# @package _global_
study: engine.studies.power.study.PowerStudy
graphs: ${budgets.${budget}.graphs} # Datasets, files, or module:function
methods: ${budgets.${budget}.methods} # Also lse, and module:function
replicates: ${budgets.${budget}.replicates}
sizes: null # Search for the smallest that is noticed. With a list, shards split the replicates too
fill: 1.0
noise: 0.1
dim: null # The graph's elbow
null_draws: null # 2.5 for each replicate, and at least 100

budgets:
  full: { graphs: [email_eu, cora], methods: [ase, gee, vgae, random, find_clique], replicates: 40 }
  quick: { graphs: email_eu, methods: [ase, gee, random], replicates: 20 }
