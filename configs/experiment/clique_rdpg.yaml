# @package _global_
defaults:
  - /shared/clique
  - _self_

study: engine.studies.clique.rdpg.CliqueRdpg
n: ${budgets.${budget}.n}
replicates: ${budgets.${budget}.replicates}
cliques: [pseudo, full]
sizes: [log, sqrt, log2, n34, fifth]
methods: [ase, gee_modularity, gee_cpm, vgae]
dims: [2, 3]
coupling: shared # or independent

budgets:
  full: { n: [100, 300, 500, 700, 900, 1100, 1300, 1500], replicates: 50 }
  quick: { n: [100, 300, 500, 700], replicates: 5 }
