# @package _global_
defaults:
  - clique_rdpg
  - _self_

study: engine.studies.clique.labeled.CliqueLabeled
methods: [ase, gee_modularity, gee_labels, vgae]
concentration: 8 # Class c is Dirichlet with this in coordinate c, and 1 in the others
