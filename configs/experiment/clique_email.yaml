# @package _global_
defaults:
  - /shared/clique
  - _self_

study: engine.studies.clique.email.CliqueEmail
dataset: email_eu
replicates: ${budgets.${budget}.replicates}
cliques: full
sizes: [log, sqrt, log2, tenth, n34, fifth]
methods: [ase, gee_labels, vgae]
dims: elbow # Of the original graph; or numbers

budgets:
  full: { replicates: 50 }
  quick: { replicates: 5 }
