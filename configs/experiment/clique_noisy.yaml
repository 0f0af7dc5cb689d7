# @package _global_
defaults:
  - clique_email
  - _self_

study: engine.studies.clique.email.CliqueEmail
noise: 0.1
methods: [ase, gee_labels, vgae, random]
