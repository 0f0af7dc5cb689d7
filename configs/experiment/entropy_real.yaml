# @package _global_
study: engine.studies.entropy.real.EntropyReal
graphs: ${budgets.${budget}.graphs} # Datasets, {graph: FILE, labels: FILE} or module:function
methods: [spectral, leiden_cpm, se_hybrid, se_pure, infomap, greedy_modularity]
replicates: ${budgets.${budget}.replicates} # Seeds of the methods
largest_component: false # Spectral and greedy clustering spend their groups on small components

budgets:
  full:
    graphs: [karate, cora, citeseer, polblogs, email_eu, amazon_photo, pubmed, amazon_computers]
    replicates: 5
  quick:
    graphs: [karate, cora, citeseer, polblogs, email_eu]
    replicates: 2
