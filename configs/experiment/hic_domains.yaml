# @package _global_
study: engine.studies.hic.domains.HicDomains

parts: [chromosomes, real, simulated, blocks] # The first two need the files in docs/hic-study.md
hic_dir: null # Default: the folder hic in or beside $GRAPHSWEEP_DATA
# One chromosome each: chromosomes/NAME.cool and NAME.arrowhead.bed in hic_dir
maps: [GM12878_chr20_25kb, GM12878_chr2_40kb, IMR90_chr2_40kb]
replicates: ${budgets.${budget}.replicates} # Draws of reads, simulated chromosomes and seeds
change_trials: ${budgets.${budget}.change_trials} # Comparisons of each kind in a replicate
resamples: ${budgets.${budget}.resamples} # Draws of random boundaries
tolerance: 1 # Bins between boundaries that match (our choice)

block_counts: [2, 3, 4, 8, 16]
block_size: 12
ratios: [1.25, 1.5, 2.5, 5, 20, 100] # Weight within a block over weight between

n_bins: 5000
rival_windows: ${budgets.${budget}.rival_windows} # Also tried for the other callers
scenarios:
  [base, small, large, varied, weak, leaky, shallow, noisy, steep, unbalanced, gaps, nested, featureless]
# Arguments of engine.hic.simulation.simulate_contacts. Add one with +models.NAME={size:30}.
models:
  base: {}
  small: { size: 8 }
  large: { size: 60, spread: 0.3 }
  varied: { size: 25, spread: 0.8 }
  weak: { enrichment: 1.4 }
  leaky: { leak: 0.6 }
  shallow: { reads: 3 }
  noisy: { overdispersion: 0.2 }
  steep: { exponent: 1.4 }
  unbalanced: { bias: 0.3 }
  gaps: { unmappable: 0.05 }
  nested: { size: 10, enrichment: 2, outer_enrichment: 2 }
  featureless: { enrichment: 1 }

budgets:
  full: { replicates: 10, change_trials: 10, resamples: 9999, rival_windows: [3, 5, 10, 20, 50] }
  quick: { replicates: 2, change_trials: 1, resamples: 499, rival_windows: [10] }
