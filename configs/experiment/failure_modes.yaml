# @package _global_
study: engine.studies.entropy.failure_modes.FailureModes
replicates: ${budgets.${budget}.replicates}
n: ${budgets.${budget}.n}
mean_degree: 16
mixing: 0.4 # The share of edges that leave their group, in F2 and F4
methods: [spectral, leiden_modularity, infomap] # Beside entropy: names, or module:function

f1_mixing: [0.02, 0.1, 0.2, 0.3]
f2_groups: [4, 12, 25, 60, 120, 200]
f3_across: [0.4, 0.6, 0.8, 1.0] # The share of a group's edges that go to its partner
f4_exponents: [2.1, 2.5, 3, 5, 20]

# α is chosen on F4, and judged on the other families and on these.
alphas: ${budgets.${budget}.alphas}
lfr_mu: [0.3, 0.5, 0.6]
graphs: ${budgets.${budget}.graphs}

budgets:
  full:
    n: 600
    alphas: [0, 0.003, 0.01, 0.03, 0.1, 0.3, 1]
    graphs: [karate, cora, citeseer, polblogs, email_eu, amazon_photo, pubmed]
    replicates: 5
  quick:
    n: 400
    alphas: [0, 0.01, 0.1, 1]
    graphs: [karate]
    replicates: 2
