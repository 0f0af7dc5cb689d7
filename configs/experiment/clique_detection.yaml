# @package _global_
study: engine.studies.clique.detection.CliqueDetection
n: ${budgets.${budget}.n}
sizes: ${budgets.${budget}.sizes}
replicates: ${budgets.${budget}.replicates}
cliques: [pseudo, full]
methods: [search, search_free, spectral, degree]

budgets:
  full: { n: 1500, sizes: [12, 14, 16, 18, 20, 22, 25, 30, sqrt, 75, 150, fifth], replicates: 50 }
  quick: { n: 500, sizes: [8, 11, 14, 18, sqrt, 30, 50, fifth], replicates: 5 }
